// Makes leaves out of Pod objects, running and pending.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/gang.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Returns the labels of all the members. One that they do not all have alike gets the value
// kVaries.
PodLabels CommonLabels(const Members& members);

// Makes the pod the member at `path` and `index` of the workload's gang.
void AssignPod(Workload& workload, const Member& member, const std::string& path,
               std::int64_t index);

// Groups the pending pods by template. A running pod joins the first group that has its requests,
// or else the first group. If no pod is pending, all are one group.
std::vector<Members> SplitByShape(const Members& members);

// Gives each copy of `leaf` its pods, which must all be of one shape. `path_of` returns each copy's
// path.
void FillCopies(Workload& workload, const std::string& stem, Group& leaf,
                const std::vector<Members>& copies,
                absl::FunctionRef<std::string(std::int64_t copy)> path_of);

// Gives `group` these pods, of which it needs `minimum`. Pods of several shapes get a leaf for each
// shape, and the needed ones are then those that run and the first by name. With too few pods
// it gets a shortfall.
void FillGroup(Workload& workload, const std::string& path, Group& group, Members members,
               std::int64_t minimum);

// Removes the gated pods from `members`, and returns how many there were. They stay the gang's.
std::int64_t TakeGated(const Workload& workload, Members& members);

// Records that the group at `path` has too few pods that may be placed to reach its minimum.
void NoteShortfall(Workload& workload, const std::string& path, std::int64_t needed,
                   std::int64_t present, std::int64_t gated);

// Returns the template of the pending `pods` if they have one shape, and otherwise the owner's
// `own`. Admission adds to a template, so pods say better what more of their kind will ask for.
std::shared_ptr<const PodTemplate> AdmittedTemplate(const Field& own, const Members& pods,
                                                    Workload& workload, const std::string& path);

// Drops the groups that have no pod. Returns whether any pod is left.
bool DropEmptyGroups(Group& group);

}  // namespace gangfit::manifests
