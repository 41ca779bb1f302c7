// The greedy rule of other movers, restated on plain arrays as the baseline for freeing racks. It
// empties the cheapest rack first, gives each pod its best fit, skips a rack that it cannot empty,
// and makes no chains.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "bench/churned_fleet.h"
#include "gangfit/moves.h"

namespace gangfit::bench {

// A job moves only once, so a rack that takes a job can no longer be freed. To be fair to the rule,
// it therefore fills the racks that are next in turn last.
class GreedyMoves {
 public:
  // Returns an undecided plan if it runs out of racks.
  static MovePlan FreeRacks(const ChurnedFleet& fleet, std::size_t count) {
    GreedyMoves rule(fleet);
    for (std::size_t turn = 0; turn < rule.order_.size() && count > 0; ++turn) {
      rule.spared_ = turn + count;
      if (rule.Empty(rule.racks_[rule.order_[turn]])) --count;
    }
    return count == 0 ? std::move(rule.plan_) : MovePlan();
  }

 private:
  using Job = ChurnedFleet::Job;
  static constexpr std::size_t kRackNodes = ChurnedFleet::kRackNodes;

  struct Rack {
    std::vector<std::size_t> jobs;  // the largest pods first
    std::int64_t cost = 0;
    std::size_t turn = 0;
    std::int64_t arrivals = 0;
    bool is_closed = false;  // it is free, or is being emptied
  };

  explicit GreedyMoves(const ChurnedFleet& fleet)
      : jobs_(&fleet.jobs()),
        free_(fleet.free()),
        racks_(free_.size() / kRackNodes),
        order_(racks_.size()) {
    for (std::size_t job = 0; job < jobs_->size(); ++job) {
      Rack& rack = racks_[(*jobs_)[job].nodes[0] / kRackNodes];
      rack.jobs.push_back(job);
      rack.cost += (*jobs_)[job].cost();
    }
    const auto size = [&](std::size_t job) {
      return std::tuple((*jobs_)[job].gpus, (*jobs_)[job].cost(), job);
    };
    for (Rack& rack : racks_) {
      std::sort(rack.jobs.begin(), rack.jobs.end(),
                [&](std::size_t a, std::size_t b) { return size(a) > size(b); });
    }
    std::iota(order_.begin(), order_.end(), 0);
    std::stable_sort(order_.begin(), order_.end(),
                     [&](std::size_t a, std::size_t b) { return racks_[a].cost < racks_[b].cost; });
    for (std::size_t turn = 0; turn < order_.size(); ++turn) racks_[order_[turn]].turn = turn;
  }

  // Moves all the rack's jobs, or none.
  bool Empty(Rack& rack) {
    if (rack.arrivals > 0) return false;
    rack.is_closed = true;
    std::vector<Job> moved;
    for (const std::size_t job : rack.jobs) {
      std::optional<Job> placed = BestFit((*jobs_)[job]);
      if (!placed) break;
      Take(moved.emplace_back(*std::move(placed)), 1);
    }
    if (moved.size() < rack.jobs.size()) {
      for (const Job& job : moved) Take(job, -1);
      rack.is_closed = false;
      return false;
    }
    for (std::size_t i = 0; i < moved.size(); ++i) AddStep(rack.jobs[i], moved[i]);
    return true;
  }

  // Returns the job on the tightest nodes of the rack in which those have the least room left.
  [[nodiscard]] std::optional<Job> BestFit(const Job& job) const {
    std::optional<Job> best;
    std::pair<bool, std::int32_t> best_rank;
    std::vector<std::pair<std::int32_t, std::size_t>> places;
    for (auto rack = order_.rbegin(); rack != order_.rend(); ++rack) {
      if (racks_[*rack].is_closed) continue;
      places.clear();
      for (std::size_t node = *rack * kRackNodes; node < (*rack + 1) * kRackNodes; ++node) {
        for (std::int32_t left = free_[node]; left >= job.gpus; left -= job.gpus)
          places.emplace_back(free_[node], node);
      }
      if (places.size() < job.nodes.size()) continue;
      std::sort(places.begin(), places.end());
      places.resize(job.nodes.size());
      std::pair<bool, std::int32_t> rank{racks_[*rack].turn < spared_, 0};
      for (const auto& [room, node] : places) rank.second += room - job.gpus;
      if (best && rank >= best_rank) continue;
      best_rank = rank;
      best = Job{job.gpus};
      for (const auto& [room, node] : places) best->nodes.push_back(node);
      if (!rank.first && rank.second == 0) break;
    }
    return best;
  }

  void Take(const Job& job, std::int32_t sign) {
    for (const std::size_t node : job.nodes) free_[node] -= sign * job.gpus;
    racks_[job.nodes[0] / kRackNodes].arrivals += sign;
  }

  void AddStep(std::size_t job, const Job& moved) {
    MoveStep& step = plan_.steps.emplace_back(MoveStep{ChurnedFleet::NameOfJob(job)});
    for (std::size_t i = 0; i < moved.nodes.size(); ++i) {
      step.pods.push_back({ChurnedFleet::NameOfPod(job, i),
                           test::fleet::NodeName((*jobs_)[job].nodes[i]),
                           test::fleet::NodeName(moved.nodes[i])});
    }
    plan_.cost += moved.cost();
  }

  const std::vector<Job>* jobs_;
  std::vector<std::int32_t> free_;
  std::vector<Rack> racks_;
  std::vector<std::size_t> order_;  // the racks, the cheapest first
  std::size_t spared_ = 0;          // the racks with an earlier turn than this are filled last
  MovePlan plan_{.verdict = MoveVerdict::kPlanned};
};

}  // namespace gangfit::bench
