#include "lib/manifests/common/members.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

bool IsAlive(const Member& member) { return member.pod->state != PodState::kDone; }

// Takes back the gangs from `first` on, and adds one for the faulty object. Its running pods may
// belong together in any way, so none of them is a victim.
void ReplaceWithInvalid(const Object& object, const Origin& origin, const absl::Status& fault,
                        std::size_t first, const Members& pods, Collection& out) {
  for (; out.workloads.size() > first; out.workloads.pop_back())
    out.workload_names.erase(out.workloads.back().name());
  out.owners.Settle(object.Key());
  out.ignored.push_back(
      detail::Format("{}; the other gangs are planned", std::string(fault.message())));
  for (const Member& member : pods) member.pod->preemptible = false;
  if (!pods.empty() && !AnyPending(pods)) return;
  Workload& workload = AddWorkload(object, object.name, origin, out);
  workload.Rule(Verdict::kUndecided, Reason::kInvalidGang, std::string(fault.message()));
  for (const Member& member : pods) member.pod->gang = workload.name();
}

}  // namespace

bool NaturallyBefore(const std::string& a, const std::string& b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

void SortByName(Members& members) {
  detail::StableSort(members, [](const Member& a, const Member& b) {
    return NaturallyBefore(a.pod->name, b.pod->name);
  });
}

void PutRunningFirst(Members& members) {
  detail::StableSort(members, [](const Member& a, const Member& b) { return !a.spec && b.spec; });
}

bool AnyPending(const Members& members) {
  return std::any_of(members.begin(), members.end(),
                     [](const Member& member) { return member.spec != nullptr; });
}

void ForEachPod(Collection& out, absl::FunctionRef<void(Member)> visit) {
  for (std::size_t i = 0; i < out.around.pod_labels.size(); ++i) {
    Pod& pod = out.pods.values[i];
    if (out.around.pod_labels[i] != nullptr && pod.state != PodState::kReleasing)
      visit(Member{&pod, out.around.pod_labels[i], nullptr, i});
  }
  for (std::size_t i = 0; i < out.pending.size(); ++i) {
    PendingPod& each = out.pending[i];
    visit(Member{&each.pod, each.labels, each.spec, i});
  }
}

void AddOwned(const Collection& out, Member member, OwnedPods& owned) {
  if (out.workload_names.contains(member.pod->gang)) {
    owned.is_taken = true;
  } else {
    owned.free.push_back(std::move(member));
  }
}

PodsByGroup PodsBy(std::initializer_list<std::string_view> keys, Collection& out) {
  PodsByGroup groups;
  ForEachPod(out, [&](Member member) {
    for (const std::string_view key : keys) {
      const std::optional<std::string_view> group = member.labels->Find(key);
      if (!group) continue;
      groups[Qualified(member.labels->Text(kNamespaceKey), *group)].push_back(std::move(member));
      return;
    }
  });
  return groups;
}

PodsOfOwners::PodsOfOwners(Collection& out) : owners_(&out.owners) {
  const PodLabels* last = nullptr;  // the pods of one controller mostly follow each other
  std::vector<Members*> lists;
  ForEachPod(out, [&](const Member& pod) {
    if (std::exchange(last, pod.labels) != pod.labels) {
      lists.clear();
      for (const std::string& owner : OwnersOf(*pod.labels)) lists.push_back(&pods_[owner]);
    }
    for (Members* list : lists) list->push_back(pod);
  });
}

Members PodsOfOwners::Below(const std::string& key) const {
  Members all;
  std::unordered_set<const Pod*> seen;
  for (const std::string& owner : owners_->Below(key)) {
    const auto own = pods_.find(owner);
    if (own == pods_.end()) continue;
    for (const Member& member : own->second) {
      if (seen.insert(member.pod).second) all.push_back(member);
    }
  }
  return all;
}

OwnedPods AsOwned(const Members& pods, const Collection& out) {
  OwnedPods owned;
  for (const Member& member : pods) AddOwned(out, member, owned);
  SortByName(owned.free);
  return owned;
}

absl::Status ForEachWorkload(const DeferredObjects& objects,
                             absl::FunctionRef<Members(const Object&)> pods_of, Collection& out,
                             OwnerReader read) {
  for (const auto& [object, value] : objects.all()) {
    Document document = object.Open(value);
    OwnedPods pods = AsOwned(pods_of(object), out);
    const std::size_t first = out.workloads.size();
    read(object, document.root(), pods);
    if (document.status().ok()) continue;
    if (!object.is_accepted || !absl::IsInvalidArgument(document.status()))
      return document.status();
    ReplaceWithInvalid(object, document.root().origin(), document.status(), first, pods.free, out);
  }
  return absl::OkStatus();
}

absl::Status ForEachPodGroup(const DeferredObjects& objects,
                             std::initializer_list<std::string_view> keys, Collection& out,
                             OwnerReader read) {
  if (objects.empty()) return absl::OkStatus();
  PodsByGroup pods = PodsBy(keys, out);
  const auto pods_of = [&](const Object& object) { return pods[object.Qualify(object.name)]; };
  return ForEachWorkload(objects, pods_of, out, read);
}

std::vector<ImpliedGroup> ImpliedGroups(std::string_view key, Collection& out) {
  std::vector<ImpliedGroup> groups;
  for (const auto& [name, members] : PodsBy({key}, out)) {
    OwnedPods pods = AsOwned(members, out);
    if (pods.is_taken) continue;
    const PodLabels& labels = *members.front().labels;
    ImpliedGroup group{
        {.kind = "PodGroup", .name_space = labels.Text(kNamespaceKey), .name = labels.Text(key)}};
    const auto pending =
        std::find_if(members.begin(), members.end(), [](const Member& pod) { return pod.spec; });
    if (pending == members.end()) {
      group.origin = out.pods.origins[members.front().position];
    } else {
      const PendingPod& first = out.pending[pending->position];
      std::tie(group.origin, group.object.sequence, group.object.created,
               group.object.is_accepted) =
          std::tie(first.origin, first.sequence, first.created, first.spec->is_created);
    }
    group.pods = std::move(pods.free);
    groups.push_back(std::move(group));
  }
  detail::StableSort(groups, [](const ImpliedGroup& a, const ImpliedGroup& b) {
    return a.object.Key() < b.object.Key();
  });
  return groups;
}

bool HasPods(const Object& object, const Field& root, const OwnedPods& owned, Collection& out) {
  if (owned.is_taken) return false;
  if (!owned.free.empty())
    return !HasEnded(root) || std::any_of(owned.free.begin(), owned.free.end(), IsAlive);
  if (!HasEnded(root)) out.empty_groups.emplace_back(object, root.origin());
  return false;
}

bool HasEnded(const Field& root) {
  const auto is_final = [](std::string_view word) {
    return word == "Complete" || word == "Completed" || word == "Succeeded" || word == "Failed" ||
           word == "Finished";
  };
  const Field status = root["status"];
  for (const Field& condition : status["conditions"].Items()) {
    if (is_final(condition["type"].TextView()) && condition["status"].TextView() == "True")
      return true;
  }
  return is_final(status["phase"].TextView()) || is_final(status["jobDeploymentStatus"].TextView());
}

}  // namespace gangfit::manifests
