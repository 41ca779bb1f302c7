#include "lib/manifests/common/members.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

using PodsByOwner = std::unordered_map<std::string, OwnedPods>;

// Groups the pods by the qualified value of the first of `keys` that each has.
PodsByOwner PodsBy(std::initializer_list<std::string_view> keys, Collection& out) {
  PodsByOwner owners;
  ForEachPod(out, [&](Member member) {
    for (const std::string_view key : keys) {
      const std::optional<std::string_view> owner = member.labels->Find(key);
      if (!owner) continue;
      OwnedPods& owned = owners[Qualified(member.labels->Text(kNamespaceKey), *owner)];
      AddOwned(out, std::move(member), owned);
      return;
    }
  });
  for (auto& entry : owners) SortByName(entry.second.free);
  return owners;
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
  for (std::size_t i = 0; i < out.pod_labels.size(); ++i) {
    Pod& pod = out.pods.values[i];
    if (out.pod_labels[i] != nullptr && pod.state != PodState::kReleasing)
      visit(Member{&pod, out.pod_labels[i]});
  }
  for (PendingPod& each : out.pending) visit(Member{&each.pod, each.labels, each.spec});
}

void AddOwned(const Collection& out, Member member, OwnedPods& owned) {
  if (out.workload_names.contains(member.pod->gang)) {
    owned.is_taken = true;
  } else {
    owned.free.push_back(std::move(member));
  }
}

absl::Status ForEachOwner(const DeferredObjects& objects,
                          std::initializer_list<std::string_view> keys, Collection& out,
                          OwnerReader read) {
  if (objects.empty()) return absl::OkStatus();
  PodsByOwner pods = PodsBy(keys, out);
  return objects.ForEach([&](const Object& object, const Field& root) {
    read(object, root, pods[object.Qualify(object.name)]);
  });
}

bool HasPods(const OwnedPods& owned, const Field& root, Collection& out) {
  const std::string phase = root["status"]["phase"].Text();
  if (owned.free.empty() && !owned.is_taken && phase != "Completed" && phase != "Succeeded")
    out.warnings.push_back(root.Describe("none of its pods is in the input, so it is left out"));
  return !owned.free.empty() && !owned.is_taken;
}

}  // namespace gangfit::manifests
