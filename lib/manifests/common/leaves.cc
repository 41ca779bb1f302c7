#include "lib/manifests/common/leaves.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

PodLabels CommonLabels(const Members& members) {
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

void AssignPod(Workload& workload, const Member& member, const std::string& path,
               std::int64_t index) {
  Pod& pod = *member.pod;
  std::tie(pod.gang, pod.group, pod.index) =
      std::tuple(workload.name(), path, static_cast<std::int32_t>(index));
}

std::vector<Members> SplitByShape(const Members& members) {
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

void FillCopies(Workload& workload, const std::string& stem, Group& leaf,
                const std::vector<Members>& copies,
                absl::FunctionRef<std::string(std::int64_t copy)> path_of) {
  GANGFIT_ASSERT(leaf.groups.empty());
  std::shared_ptr<const PodTemplate> spec;
  std::vector<PodLabels> labels;
  for (std::size_t copy = 0; copy < copies.size(); ++copy) {
    for (std::size_t i = 0; i < copies[copy].size(); ++i) {
      AssignPod(workload, copies[copy][i], path_of(static_cast<std::int64_t>(copy)),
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

void FillGroup(Workload& workload, const std::string& path, Group& group, Members members,
               std::int64_t minimum) {
  const std::int64_t gated = TakeGated(workload, members);
  const std::int64_t present = std::ssize(members);
  if (present < minimum) {
    NoteShortfall(workload, path, minimum, present, gated);
    // It keeps its running pods, and gets no others.
    for (Member& member : members) member.spec = nullptr;
  }
  const std::vector<Members> shapes = SplitByShape(members);
  if (shapes.size() == 1) {
    FillCopies(workload, path, group, shapes, [&](std::int64_t /*copy*/) { return path; });
    group.pods = std::max(group.pods, minimum);
    group.min_pods = minimum;
    return;
  }
  PutRunningFirst(members);
  Workload::Quorum quorum{minimum};
  for (const Members& shape : shapes) {
    Group& leaf = group.groups.emplace_back(Group{.name = std::to_string(group.groups.size())});
    std::string below = ChildPath(path, leaf.name);
    FillCopies(workload, below, leaf, {shape}, [&](std::int64_t /*copy*/) { return below; });
    leaf.min_pods =
        std::count_if(members.begin(), members.begin() + minimum, [&](const Member& member) {
          return member.pod->gang == workload.name() && member.pod->group == below;
        });
    quorum.floors[below] = 0;
  }
  if (minimum == 0 || minimum == present) return;
  if (path.empty()) {
    workload.quorum = std::move(quorum);
  } else {
    workload.NoteRule(path, "the choice of which unlike pods make up the minimum",
                      Effect::kMayAdmit);
  }
}

std::int64_t TakeGated(const Workload& workload, Members& members) {
  return static_cast<std::int64_t>(std::erase_if(members, [&](const Member& member) {
    const bool is_gated = member.spec && member.spec->is_gated;
    if (is_gated) std::tie(member.pod->gang, member.pod->index) = std::pair(workload.name(), -1);
    return is_gated;
  }));
}

void NoteShortfall(Workload& workload, const std::string& path, std::int64_t needed,
                   std::int64_t present, std::int64_t gated) {
  workload.shortfalls[path] = detail::Format(
      "needs {}, and has {}{}", detail::Counted(needed, "pod"), present,
      gated > 0 ? detail::Format(" besides {} behind a scheduling gate", gated) : "");
}

std::shared_ptr<const PodTemplate> AdmittedTemplate(const Field& own, const Members& pods,
                                                    Workload& workload, const std::string& path) {
  auto written =
      std::make_shared<const PodTemplate>(ReadPodTemplate(own["spec"].Required(), own["metadata"]));
  if (!AnyPending(pods)) return written;
  const std::vector<Members> shapes = SplitByShape(pods);
  if (shapes.size() == 1)
    return std::find_if(pods.begin(), pods.end(), [](const Member& pod) { return pod.spec; })->spec;
  NoteIgnored(
      workload, path,
      {{own, "what sets its pending pods apart from their template", Effect::kMayTolerate}});
  return written;
}

bool DropEmptyGroups(Group& group) {
  if (group.groups.empty()) return group.pods > 0;
  for (Group& child : group.groups) DropEmptyGroups(child);
  const auto dropped = static_cast<std::int64_t>(std::erase_if(
      group.groups, [](const Group& child) { return child.pods == 0 && child.groups.empty(); }));
  if (group.min_groups)
    group.min_groups =
        std::clamp<std::int64_t>(*group.min_groups - dropped, 0, std::ssize(group.groups));
  return !group.groups.empty();
}

}  // namespace gangfit::manifests
