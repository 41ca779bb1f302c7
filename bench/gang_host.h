// The gang replay's scheduler: it keeps a Cluster up to date, and opens a session for each
// decision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bench/gang_trace.h"
#include "bench/kueue_rule.h"
#include "gangfit/cluster.h"
#include "tests/support/must.h"

namespace gangfit::replay {

// What a job asks for beyond its GPUs, in seconds of the trace.
struct Wishes {
  std::optional<std::int64_t> wait_until;
  std::optional<std::int64_t> hold_until;
};

// A running job that has restarted on other hosts.
struct MovedJob {
  std::size_t id = 0;
  HostList hosts;
};

class GangHost {
 public:
  // A gang of one to eight racks then declines about half as many again.
  static constexpr double kWaitScore = 0.68;

  explicit GangHost(const std::vector<TreeHost>& hosts) {
    pending_.topologies = {
        {"tree", {{"block", "block"}, {"rack", "rack"}, {"host", std::string(kHostnameKey)}}}};
    for (std::size_t i = 0; i < hosts.size(); ++i)
      pending_.nodes.push_back({NameOfHost(i),
                                {{"block", hosts[i].block}, {"rack", hosts[i].rack}},
                                {{"gpu", kHostGpus}}});
  }

  // No hosts if it does not start.
  HostList Start(std::size_t id, const Job& job, std::int64_t now, const Wishes& wishes) {
    pending_.now = TimeOf(now);
    test::Must(cluster_.Update(std::exchange(pending_, {})));
    Gang gang{.root = {.name = std::to_string(id),
                       .pods = job.hosts(),
                       .preferred = job.hosts() > 1 ? "rack" : "",
                       .requests = {{"gpu", job.gpus_each()}}},
              .preemptible = false};
    if (wishes.wait_until) gang.wait = {kWaitScore, TimeOf(*wishes.wait_until)};
    if (wishes.hold_until) gang.hold_until = TimeOf(*wishes.hold_until);
    if (wishes.hold_until)
      gang.priority = INT32_MAX - static_cast<std::int32_t>(id);  // the oldest first
    Plan plan = test::Must(test::Must(cluster_.OpenSession()).Place(gang));
    if (plan.verdict == Verdict::kUndecided) throw std::runtime_error(plan.message);
    if (wishes.hold_until) pending_.removed_holds = {plan.gang};
    if (plan.hold) pending_.holds = {*std::move(plan.hold)};
    HostList hosts;
    for (const PlacedPod& pod : plan.pods) {
      pending_.pods.push_back(PodOf(gang.root, hosts.size(), pod.node));
      hosts.push_back(HostNamed(pod.node));
    }
    // A job may end before the next decision, and in one batch the removals go first.
    if (!hosts.empty()) test::Must(cluster_.Update(std::exchange(pending_, {})));
    return hosts;
  }

  // Lets a running job restart elsewhere, all of it in one rack.
  void AllowMoves(std::size_t id, const Job& job) { movable_.emplace(id, InOneRack(id, job)); }

  // Moves jobs of at most `most_gpus` in all, so that this one fits in a rack. Returns them in
  // their order, or none if it fits already or no such moves are found.
  std::vector<MovedJob> MakeRoomInARack(std::size_t id, const Job& job, std::int64_t most_gpus) {
    test::Must(cluster_.Update(std::exchange(pending_, {})));
    Session session = test::Must(cluster_.OpenSession());
    std::vector<GangRequest> gangs{{{InOneRack(id, job)}}};
    if (test::Must(session.Place(gangs[0].gang)).verdict == Verdict::kPlaced) return {};
    gangs.reserve(1 + movable_.size());
    for (const auto& [other, root] : movable_) gangs.push_back({{root}});
    const MoveGoal goal{.fit = std::to_string(id), .max_cost = most_gpus};
    const MovePlan plan = test::Must(session.PlanMoves(goal, gangs, {kMoveBudget}));
    std::vector<MovedJob> moved;
    for (const MoveStep& step : plan.steps) {
      MovedJob& each = moved.emplace_back(MovedJob{std::stoul(step.gang)});
      for (const MovedPod& pod : step.pods) {
        pending_.pods.push_back(PodOf(movable_.at(each.id), each.hosts.size(), pod.to));
        each.hosts.push_back(HostNamed(pod.to));
      }
    }
    test::Must(cluster_.Update(std::exchange(pending_, {})));
    return moved;
  }

  void End(std::size_t id, const HostList& hosts) {
    for (std::size_t index = 0; index < hosts.size(); ++index)
      pending_.removed_pods.push_back(NameOfPod(std::to_string(id), index));
    movable_.erase(id);
  }

 private:
  static constexpr std::size_t kNameBase = 10'000'000;  // so that names sort as positions do
  static constexpr std::int64_t kMoveBudget = 1'000'000;

  static std::string NameOfHost(std::size_t host) { return std::to_string(kNameBase + host); }
  static std::size_t HostNamed(const std::string& name) { return std::stoul(name) - kNameBase; }
  static std::string NameOfPod(const std::string& job, std::size_t index) {
    return job + "-" + std::to_string(index);
  }

  // To move a pod costs its GPUs.
  static Pod PodOf(const Group& root, std::size_t index, const std::string& node) {
    return {.name = NameOfPod(root.name, index),
            .node = node,
            .requests = root.requests,
            .gang = root.name,
            .index = static_cast<std::int32_t>(index),
            .eviction_cost = static_cast<std::int32_t>(root.requests.at("gpu"))};
  }

  static Group InOneRack(std::size_t id, const Job& job) {
    return {.name = std::to_string(id),
            .pods = job.hosts(),
            .required = job.hosts() > 1 ? "rack" : "",
            .requests = {{"gpu", job.gpus_each()}},
            .moves = Moves::kWhole};
  }

  static absl::Time TimeOf(std::int64_t seconds) { return absl::FromUnixSeconds(1 + seconds); }

  Cluster cluster_;
  Changes pending_;
  std::map<std::size_t, Group> movable_;  // by job
};

}  // namespace gangfit::replay
