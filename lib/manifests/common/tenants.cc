#include "lib/manifests/common/tenants.h"

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {

double Tenant::Request(const std::string& resource) const {
  if (resource == "pods") return 1;
  const auto found = requests->find(resource);
  return found == requests->end() ? 0 : static_cast<double>(found->second);
}

bool ForbidsPreemption(std::string_view value) {
  return value != "true" && value != "True" && value != "TRUE" && value != "t" && value != "T" &&
         value != "1";
}

Standing StandingOf(const PodLabels& labels) {
  Standing standing;
  std::string_view scheduler;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    if (key == kSchedulerKey) scheduler = value;
    if (key == "@scheduling.volcano.sh/queue-name") standing.volcano_queue = value;
    if (key == "kai.scheduler/queue") standing.kai_queue = value;
    if (key == "kueue.x-k8s.io/queue-name") standing.local_queue = value;
    if (key == kKaiGroupKey) standing.is_kais = true;
    if (key == "kai.scheduler/preemptibility") standing.is_preemptible = value != "non-preemptible";
    if (key.ends_with("volcano.sh/preemptable") && ForbidsPreemption(value))
      standing.is_preemptible = false;
  });
  standing.is_kais =
      standing.is_kais || scheduler == "kai-scheduler" || !standing.kai_queue.empty();
  if (scheduler == "volcano" && standing.volcano_queue.empty()) standing.volcano_queue = "default";
  return standing;
}

bool IsPreemptibleUnderKai(const Standing& standing, std::int32_t priority) {
  constexpr std::int32_t kThreshold = 100;
  return standing.is_preemptible.value_or(priority < kThreshold);
}

bool IsKaiReservation(const PodLabels& labels) {
  return labels.Find("app") == "kai-resource-reservation" ||
         labels.Find("app") == "runai-reservation";
}

void ChargeTenants(Collection& out, absl::FunctionRef<Charges(const Tenant&)> charges_of) {
  std::unordered_map<std::string_view, const Standing*> of_gang;
  for (Workload& workload : out.workloads) {
    of_gang.emplace(workload.name(), &workload.standing);
    const bool is_preemptible = IsPreemptibleUnderKai(workload.standing, workload.gang().priority);
    for (const auto& [path, leaf] : workload.leaves) {
      const PodLabels labels = leaf.labels(CopyNumbersOf(path));
      const Tenant tenant{&workload.standing, &labels, &leaf.requests,
                          &GroupAt(workload.root(), path).shares, is_preemptible};
      for (const auto& [account, amount] : charges_of(tenant))
        workload.bill[account][path] = amount;
    }
  }
  for (std::size_t i = 0; i < out.pods.values.size(); ++i) {
    const Pod& pod = out.pods.values[i];
    const PodLabels* const labels = out.around.LabelsOf(i);
    if (labels == nullptr || pod.state != PodState::kRunning) continue;
    const auto gang = of_gang.find(pod.gang);
    const Standing own = gang == of_gang.end() ? StandingOf(*labels) : Standing();
    const Standing& standing = gang == of_gang.end() ? own : *gang->second;
    const Tenant tenant{&standing, labels, &pod.requests, &pod.shares,
                        IsPreemptibleUnderKai(standing, pod.priority)};
    for (const auto& [account, amount] : charges_of(tenant)) {
      out.around.accounts[account].used += amount;
      if (pod.preemptible && amount > 0) out.around.charges.push_back({i, account, amount});
    }
  }
}

void WarnOfUnknownQueues(std::string Standing::*queue,
                         const std::map<std::string, std::string>& parents, Collection& out) {
  std::set<std::string> warned;
  for (const Workload& workload : out.workloads) {
    const std::string& name = workload.standing.*queue;
    if (workload.leaves.empty() || name.empty() || parents.contains(name) ||
        !warned.insert(name).second)
      continue;
    out.warnings.push_back(detail::Format(
        R"({}: the input has other Queues, but not "{}"; a job whose queue does not exist stays )"
        "pending",
        workload.input.origin.ToString(), name));
  }
}

std::vector<std::string> QueuesAbove(const std::string& queue,
                                     const std::map<std::string, std::string>& parents) {
  std::vector<std::string> queues;
  for (auto at = parents.find(queue);
       at != parents.end() && std::count(queues.begin(), queues.end(), at->first) == 0;
       at = parents.find(at->second))
    queues.push_back(at->first);
  return queues;
}

}  // namespace gangfit::manifests
