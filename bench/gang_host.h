// The gang replay's scheduler: it keeps a Cluster up to date, and opens a session for each
// decision.
#pragma once

#include <cstddef>
#include <cstdint>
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
      hosts.push_back(std::stoul(pod.node) - kNameBase);
      pending_.pods.push_back({NameOfPod(id, hosts.back()), pod.node, gang.root.requests});
    }
    // A job may end before the next decision, and in one batch the removals go first.
    if (!hosts.empty()) test::Must(cluster_.Update(std::exchange(pending_, {})));
    return hosts;
  }

  void End(std::size_t id, const HostList& hosts) {
    for (const std::size_t host : hosts) pending_.removed_pods.push_back(NameOfPod(id, host));
  }

 private:
  static constexpr std::size_t kNameBase = 10'000'000;  // so that names sort as positions do

  static std::string NameOfHost(std::size_t host) { return std::to_string(kNameBase + host); }
  static std::string NameOfPod(std::size_t job, std::size_t host) {
    return std::to_string(job) + "-" + std::to_string(host);
  }
  static absl::Time TimeOf(std::int64_t seconds) { return absl::FromUnixSeconds(1 + seconds); }

  Cluster cluster_;
  Changes pending_;
};

}  // namespace gangfit::replay
