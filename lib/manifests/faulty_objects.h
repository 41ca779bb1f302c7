// Objects that a cluster has accepted but that cannot be read. Only the gangs that may depend on
// one are left undecided, so that one tenant's object does not stop the others.
#pragma once

#include <algorithm>
#include <string>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"

namespace gangfit::manifests {

inline bool MayDependOn(const Workload& workload, const Object& object) {
  const Standing& standing = workload.standing;
  const auto any_pod = [&](const auto& test) {
    return std::any_of(workload.leaves.begin(), workload.leaves.end(),
                       [&](const auto& leaf) { return test(*leaf.second.pod); });
  };
  if (object.kind == "Queue")
    return standing.volcano_queue == object.name || standing.kai_queue == object.name;
  if (object.api_group == "kueue.x-k8s.io") return !standing.local_queue.empty();
  if (object.api_group.starts_with("resource."))
    return any_pod([](const PodTemplate& pod) { return !pod.claims.empty(); });
  if (object.kind == "RuntimeClass")
    return any_pod([&](const PodTemplate& pod) { return pod.runtime_class == object.name; });
  if (object.kind == "PersistentVolume" || object.kind == "StorageClass")
    return any_pod([](const PodTemplate& pod) { return !pod.volumes.empty(); });
  return workload.name_space == object.name_space;
}

inline void NoteFaultyObjects(Collection& out) {
  for (const Object& object : out.faulty_objects) {
    const auto note = [&](Workload& workload) {
      if (MayDependOn(workload, object))
        workload.NoteRule("", detail::Format("the faulty {} {}", object.kind, object.name),
                          Effect::kEither);
    };
    for (Workload& workload : out.workloads) note(workload);
    for (MovableGang& movable : out.around.movables) note(movable.workload);
  }
}

}  // namespace gangfit::manifests
