// A cluster on which jobs have come and gone at random, until 80% of its GPUs are in use.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "tests/support/fleet.h"
#include "tests/support/random.h"

namespace gangfit::bench {

// Its nodes are those of tests/support/fleet.h. A job is one pod of 1, 2, 4 or 8 GPUs, or one time
// in ten a gang of two to four pods of 4 or 8 that moves whole and must be in one rack.
class ChurnedFleet {
 public:
  static constexpr std::size_t kRackNodes = test::fleet::kNodesPerRack;
  static constexpr std::int32_t kNodeGpus = 8;

  struct Job {
    std::int32_t gpus = 0;           // of each pod, which is also what it costs to move
    std::vector<std::size_t> nodes;  // by pod
    [[nodiscard]] std::int64_t cost() const { return gpus * std::ssize(nodes); }
  };

  ChurnedFleet(std::size_t nodes, std::uint64_t seed) : random_(seed), free_(nodes, kNodeGpus) {
    for (int wave = 0; wave < 4; ++wave) {
      while (PercentUsed() < 92) StartAJob();
      while (PercentUsed() >= 80) EndAJob();
    }
  }

  [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }
  [[nodiscard]] const std::vector<std::int32_t>& free() const { return free_; }  // GPUs, by node

  static std::string NameOfJob(std::size_t job) { return "job-" + std::to_string(job); }
  static std::string NameOfPod(std::size_t job, std::size_t index) {
    return NameOfJob(job) + "-" + std::to_string(index);
  }

  [[nodiscard]] Changes Contents() const {
    Changes changes = test::fleet::Make(0);
    for (std::size_t node = 0; node < free_.size(); ++node)
      changes.nodes.push_back(test::fleet::MakeNode(node, node / kRackNodes));
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      for (std::size_t index = 0; index < jobs_[job].nodes.size(); ++index) {
        changes.pods.push_back({.name = NameOfPod(job, index),
                                .node = test::fleet::NodeName(jobs_[job].nodes[index]),
                                .requests = RequestsOf(jobs_[job]),
                                .gang = NameOfJob(job),
                                .index = static_cast<std::int32_t>(index),
                                .eviction_cost = jobs_[job].gpus});
      }
    }
    return changes;
  }

  [[nodiscard]] std::vector<GangRequest> Gangs() const {
    std::vector<GangRequest> gangs;
    gangs.reserve(jobs_.size());
    for (const Job& job : jobs_) {
      gangs.push_back({{{.name = NameOfJob(gangs.size()),
                         .pods = std::ssize(job.nodes),
                         .required = job.nodes.size() > 1 ? "rack" : "",
                         .requests = RequestsOf(job),
                         .moves = Moves::kWhole}}});
    }
    return gangs;
  }

 private:
  static Resources RequestsOf(const Job& job) {
    const std::int64_t gpus = job.gpus;
    return test::fleet::Amounts(12 * gpus, 192 * gpus, gpus);
  }

  [[nodiscard]] std::int64_t PercentUsed() const {
    return 100 * used_ / (std::ssize(free_) * kNodeGpus);
  }

  void Take(const Job& job, std::int32_t sign) {
    for (const std::size_t node : job.nodes) free_[node] -= sign * job.gpus;
    used_ += sign * job.cost();
  }

  // Gives each pod the tightest node of a random rack. A job that the rack has no room for is lost.
  void StartAJob() {
    const bool is_a_gang = random_.Percent(10);
    const int pods = is_a_gang ? random_.Between(2, 4) : 1;
    Job job{is_a_gang ? random_.Pick({4, 8}) : random_.Pick({1, 1, 1, 2, 2, 4, 4, 8})};
    const std::size_t first = random_.Below(free_.size() / kRackNodes) * kRackNodes;
    std::vector<std::pair<std::int32_t, std::size_t>> places;
    for (std::size_t node = first; node < first + kRackNodes; ++node) {
      for (std::int32_t left = free_[node]; left >= job.gpus; left -= job.gpus)
        places.emplace_back(free_[node], node);
    }
    if (std::ssize(places) < pods) return;
    std::sort(places.begin(), places.end());
    places.resize(static_cast<std::size_t>(pods));
    for (const auto& [room, node] : places) job.nodes.push_back(node);
    Take(job, 1);
    jobs_.push_back(std::move(job));
  }

  void EndAJob() {
    std::swap(jobs_[random_.Below(jobs_.size())], jobs_.back());
    Take(jobs_.back(), -1);
    jobs_.pop_back();
  }

  test::Random random_;
  std::vector<std::int32_t> free_;
  std::int64_t used_ = 0;
  std::vector<Job> jobs_;
};

}  // namespace gangfit::bench
