#include "lib/manifests/standings.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "gangfit/detail/base/group_path.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/tenants.h"

namespace gangfit::manifests {
namespace {

// What a workload does not say itself, its pods may.
void TakeQueues(const PodLabels& labels, Standing& standing) {
  const Standing of_pod = StandingOf(labels);
  for (std::string Standing::*queue :
       {&Standing::volcano_queue, &Standing::kai_queue, &Standing::local_queue}) {
    if ((standing.*queue).empty()) standing.*queue = of_pod.*queue;
  }
  standing.is_kais = standing.is_kais || of_pod.is_kais || !standing.kai_queue.empty();
}

void CompleteStanding(Workload& workload) {
  Standing& standing = workload.standing;
  const bool is_by_pods = standing.local_queue.empty();
  for (const auto& [path, leaf] : workload.leaves) {
    const PodLabels labels = leaf.labels(CopyNumbersOf(path));
    TakeQueues(labels, standing);
    if (standing.is_kais && !standing.is_preemptible)
      standing.is_preemptible = StandingOf(labels).is_preemptible;
    // Kueue takes its gate off a plain pod when it admits it.
    if (is_by_pods && !standing.local_queue.empty() && leaf.pod->is_created &&
        !leaf.pod->waits_for_kueue)
      standing.is_admitted = true;
  }
}

bool IsProtected(const PodLabels& labels, const Standing* gang, std::int32_t priority) {
  const Standing own = StandingOf(labels);
  if (own.is_preemptible == false || (gang != nullptr && gang->is_preemptible == false))
    return true;
  if (IsKaiReservation(labels)) return true;
  const bool says_so = own.is_preemptible || (gang != nullptr && gang->is_preemptible);
  return (own.is_kais || (gang != nullptr && gang->is_kais)) && !says_so &&
         !IsPreemptibleUnderKai({}, priority);
}

void AddToRealms(std::size_t pod, const PodLabels& labels, const Standing& standing,
                 Surroundings& around) {
  const auto add = [&](std::string_view system, std::string_view name) {
    if (!name.empty()) around.realms[RealmOf(system, name)].push_back(pod);
  };
  add("volcano", standing.volcano_queue);
  add("kai", standing.kai_queue);
  if (!standing.local_queue.empty())
    add("kueue", Qualified(labels.Text(kNamespaceKey), standing.local_queue));
  if (standing.volcano_queue.empty() && !standing.is_kais)
    add("scheduler", labels.Find(kSchedulerKey).value_or(""));
}

// Volcano and KAI evict only the pods that they have scheduled.
void SpareOtherSchedulers(Workload& workload, const Surroundings& around) {
  if (workload.standing.volcano_queue.empty() && !workload.standing.is_kais) return;
  const std::string prefix = RealmOf("scheduler", "");
  for (auto realm = around.realms.lower_bound(prefix);
       realm != around.realms.end() && realm->first.starts_with(prefix); ++realm)
    workload.spared_realms.insert(realm->first);
  for (const auto& [path, leaf] : workload.leaves)
    workload.spared_realms.erase(
        RealmOf("scheduler", leaf.labels(CopyNumbersOf(path)).Text(kSchedulerKey)));
}

void AddMember(const Pod& pod, Workload& workload) {
  const Group* const leaf = detail::GangPaths(workload.root()).Find(pod.group);
  if (leaf != nullptr && pod.index >= 0 && pod.index < leaf->pods)
    workload.members[WithoutFirstCopies(pod.group)].push_back(pod.index);
}

// `gang` is null for a pod that is in none.
void SettlePod(std::size_t position, Workload* gang, Collection& out) {
  Pod& pod = out.pods.values[position];
  if (gang != nullptr && pod.state != PodState::kReleasing) AddMember(pod, *gang);
  const PodLabels* const labels = out.around.LabelsOf(position);
  if (labels == nullptr) return;
  Standing* const standing = gang != nullptr ? &gang->standing : nullptr;
  if (standing != nullptr) TakeQueues(*labels, *standing);
  if (standing != nullptr && standing->has_priority) pod.priority = gang->gang().priority;
  pod.preemptible = pod.preemptible && !IsProtected(*labels, standing, pod.priority);
  if (pod.preemptible && pod.state == PodState::kRunning)
    AddToRealms(position, *labels, standing != nullptr ? *standing : StandingOf(*labels),
                out.around);
}

}  // namespace

void SettleStandings(Collection& out) {
  std::vector<Pod>& pods = out.pods.values;
  std::unordered_map<std::string_view, Workload*> gangs;
  for (Workload& workload : out.workloads) {
    CompleteStanding(workload);
    gangs.emplace(workload.name(), &workload);
  }
  const auto gang_of = [&](const Pod& pod) {
    const auto gang = pod.gang.empty() ? gangs.end() : gangs.find(pod.gang);
    return gang == gangs.end() ? nullptr : gang->second;
  };
  for (const auto& [i, name] : out.pod_classes) {
    const std::optional<std::int32_t> priority = FindPriority(out, name);
    const Workload* const gang = gang_of(pods[i]);
    pods[i].priority = priority.value_or(0);
    // With its class unknown, it may outrank any gang.
    if (!priority && (gang == nullptr || !gang->standing.has_priority)) pods[i].preemptible = false;
  }
  for (std::size_t i = 0; i < pods.size(); ++i) SettlePod(i, gang_of(pods[i]), out);
  for (Workload& workload : out.workloads) {
    SpareOtherSchedulers(workload, out.around);
    for (auto& [path, indexes] : workload.members) {
      std::sort(indexes.begin(), indexes.end());
      indexes.erase(std::unique(indexes.begin(), indexes.end()), indexes.end());
    }
  }
}

}  // namespace gangfit::manifests
