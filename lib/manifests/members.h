// Makes leaves out of Pod objects, running and pending.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/workloads.h"

namespace gangfit::manifests {

struct Member {
  Pod* pod = nullptr;
  const PodLabels* labels = nullptr;
  std::shared_ptr<const PodTemplate> spec;  // null unless it is pending
};
using Members = std::vector<Member>;

// So that "w-9" comes before "w-10".
inline bool NaturallyBefore(const std::string& a, const std::string& b) {
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

inline void SortByName(Members& members) {
  std::sort(members.begin(), members.end(), [](const Member& a, const Member& b) {
    return NaturallyBefore(a.pod->name, b.pod->name);
  });
}

inline bool AnyPending(const Members& members) {
  return std::any_of(members.begin(), members.end(),
                     [](const Member& member) { return member.spec != nullptr; });
}

// Calls `visit(member)` on each Pod object that is not on its way out.
template <class Visit>
void ForEachPod(Collection& out, const Visit& visit) {
  for (std::size_t i = 0; i < out.pod_labels.size(); ++i) {
    Pod& pod = out.pods.values[i];
    if (out.pod_labels[i] != nullptr && pod.state != PodState::kReleasing)
      visit(Member{&pod, out.pod_labels[i]});
  }
  for (PendingPod& each : out.pending) visit(Member{&each.pod, each.labels, each.spec});
}

// The pods that name one owner.
struct Owned {
  Members free;           // of no gang so far, by name
  bool is_taken = false;  // another kind of object has described some, and so the owner
};
using PodsByOwner = std::unordered_map<std::string, Owned>;

inline void AddOwned(const Collection& out, Member member, Owned& owned) {
  if (out.workload_names.contains(member.pod->gang)) {
    owned.is_taken = true;
  } else {
    owned.free.push_back(std::move(member));
  }
}

// By the qualified value of the first of `keys` that each has.
inline PodsByOwner PodsBy(std::initializer_list<std::string_view> keys, Collection& out) {
  PodsByOwner owners;
  ForEachPod(out, [&](Member member) {
    for (const std::string_view key : keys) {
      const std::optional<std::string_view> owner = member.labels->Find(key);
      if (!owner) continue;
      Owned& owned = owners[Qualified(member.labels->Text(kNamespaceKey), *owner)];
      AddOwned(out, std::move(member), owned);
      return;
    }
  });
  for (auto& entry : owners) SortByName(entry.second.free);
  return owners;
}

inline void Seat(Workload& workload, const Member& member, const std::string& path,
                 std::int64_t index) {
  Pod& pod = *member.pod;
  std::tie(pod.gang, pod.group, pod.index) =
      std::tuple(workload.name(), path, static_cast<std::int32_t>(index));
  if (member.spec) workload.input.pod_names[{WithoutFirstCopies(path), pod.index}] = pod.name;
}

inline PodLabels CommonLabels(const Members& members) {
  std::map<std::string_view, std::pair<std::string_view, std::size_t>> seen;
  for (const Member& member : members) {
    member.labels->ForEach([&](std::string_view key, std::string_view value) {
      auto& [first, count] = seen.try_emplace(key, value, 0).first->second;
      count += first == value ? 1 : 0;
    });
  }
  PodLabels common;
  for (const auto& [key, entry] : seen)
    common.Add(key, entry.second >= members.size() ? entry.first : kVaries);
  return common;
}

// The pending ones by template. A running one joins those with its requests, or else the first.
inline std::vector<Members> SplitByShape(const Members& members) {
  std::vector<Members> shapes;
  const auto join = [&](const Member& member, const auto& is_alike) {
    return std::find_if(shapes.begin(), shapes.end(), [&](const Members& shape) {
      return is_alike(*shape.front().spec, member);
    });
  };
  for (const Member& member : members) {
    if (!member.spec) continue;
    const auto shape = join(member, [](const PodTemplate& spec, const Member& each) {
      return &spec == each.spec.get() || spec == *each.spec;
    });
    (shape == shapes.end() ? shapes.emplace_back() : *shape).push_back(member);
  }
  if (shapes.empty()) return {members};
  for (const Member& member : members) {
    if (member.spec) continue;
    const auto shape = join(member, [](const PodTemplate& spec, const Member& each) {
      return spec.leaf.requests == each.pod->requests;
    });
    (shape == shapes.end() ? shapes.front() : *shape).push_back(member);
  }
  for (Members& shape : shapes) SortByName(shape);
  return shapes;
}

// Makes `leaf` one whose copies have these pods, which are of one shape. `path_of(copy)` is each
// one's path.
template <class PathOf>
void FillCopies(Workload& workload, const std::string& stem, Group& leaf,
                const std::vector<Members>& copies, const PathOf& path_of) {
  std::shared_ptr<const PodTemplate> spec;
  std::vector<PodLabels> labels;
  for (std::size_t copy = 0; copy < copies.size(); ++copy) {
    for (std::size_t i = 0; i < copies[copy].size(); ++i) {
      Seat(workload, copies[copy][i], path_of(static_cast<std::int64_t>(copy)),
           static_cast<std::int64_t>(i));
      if (!spec) spec = copies[copy][i].spec;
    }
    leaf.pods = std::max(leaf.pods, std::ssize(copies[copy]));
    labels.push_back(CommonLabels(copies[copy]));
  }
  if (!spec) {
    for (const Members& pods : copies) {
      if (leaf.requests.empty() && !pods.empty()) leaf.requests = pods.front().pod->requests;
    }
    return;
  }
  SetPods(workload, stem, leaf,
          {spec, [labels = std::move(labels)](const std::vector<std::int64_t>& numbers) {
             return labels.at(numbers.empty() ? 0 : static_cast<std::size_t>(numbers.back()));
           }});
}

// Makes `group` hold these pods, of which it needs `minimum`. Pods of several shapes get a leaf
// each, and the needed ones are then those that run and the first by name. `where` is the minimum's
// field.
inline void FillGroup(Workload& workload, const std::string& path, Group& group, Members members,
                      std::int64_t minimum, const Field& where) {
  const std::int64_t missing = std::max<std::int64_t>(0, minimum - std::ssize(members));
  const bool is_pending = AnyPending(members);
  const std::vector<Members> shapes = SplitByShape(members);
  if (shapes.size() == 1) {
    FillCopies(workload, path, group, shapes, [&](std::int64_t /*copy*/) { return path; });
    // Those that have not been created yet are taken to be like the others.
    if (is_pending) group.pods += missing;
    group.min_pods = std::min(minimum, group.pods);
  } else {
    std::stable_partition(members.begin(), members.end(),
                          [](const Member& member) { return !member.spec; });
    for (const Members& shape : shapes) {
      Group& leaf = group.groups.emplace_back(Group{.name = std::to_string(group.groups.size())});
      std::string below = Below(path, leaf.name);
      FillCopies(workload, below, leaf, {shape}, [&](std::int64_t /*copy*/) { return below; });
      leaf.min_pods = std::count_if(
          members.begin(), members.begin() + (minimum - missing), [&](const Member& member) {
            return member.pod->gang == workload.name() && member.pod->group == below;
          });
    }
    if (minimum > 0 && minimum < std::ssize(members))
      Note(workload, path, {{where, "the choice of which unlike pods make up the minimum"}});
  }
  if (missing > 0 && (!is_pending || shapes.size() > 1))
    Note(
        workload, path,
        {{where, detail::Format("a minimum of {} with {} in the input", minimum, members.size())}});
}

// Admission adds to a template, so pods that are pending say better what their like ask for.
inline std::shared_ptr<const PodTemplate> AsAdmitted(const Field& own, const Members& pods,
                                                     Workload& workload, const std::string& path) {
  auto written =
      std::make_shared<const PodTemplate>(ReadPodTemplate(own["spec"].Required(), own["metadata"]));
  if (!AnyPending(pods)) return written;
  const std::vector<Members> shapes = SplitByShape(pods);
  if (shapes.size() == 1)
    return std::find_if(pods.begin(), pods.end(), [](const Member& pod) { return pod.spec; })->spec;
  Note(workload, path, {{own, "what sets its pending pods apart from their template"}});
  return written;
}

// Drops the groups that have no pod. Returns whether any pod is left.
inline bool DropEmptyGroups(Group& group) {
  if (group.groups.empty()) return group.pods > 0;
  for (Group& child : group.groups) DropEmptyGroups(child);
  const auto dropped = static_cast<std::int64_t>(std::erase_if(
      group.groups, [](const Group& child) { return child.pods == 0 && child.groups.empty(); }));
  if (group.min_groups)
    group.min_groups =
        std::clamp<std::int64_t>(*group.min_groups - dropped, 0, std::ssize(group.groups));
  return !group.groups.empty();
}

// Whether an object that lists no template is worth a gang.
inline bool HasPods(const Owned& owned, const Field& root, Collection& out) {
  const std::string phase = root["status"]["phase"].Text();
  if (owned.free.empty() && !owned.is_taken && phase != "Completed" && phase != "Succeeded")
    out.warnings.push_back(root.Describe("none of its pods is in the input, so it is left out"));
  return !owned.free.empty() && !owned.is_taken;
}

}  // namespace gangfit::manifests
