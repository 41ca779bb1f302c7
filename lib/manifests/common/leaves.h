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

void Seat(Workload& workload, const Member& member, const std::string& path, std::int64_t index);

// The pending ones by template. A running one joins those with its requests, or else the first.
std::vector<Members> SplitByShape(const Members& members);

// Makes `leaf` one whose copies have these pods, which are of one shape. `path_of(copy)` is each
// one's path.
void FillCopies(Workload& workload, const std::string& stem, Group& leaf,
                const std::vector<Members>& copies,
                absl::FunctionRef<std::string(std::int64_t copy)> path_of);

// Makes `group` hold these pods, of which it needs `minimum`. Pods of several shapes get a leaf
// each, and the needed ones are then those that run and the first by name. `where` is the minimum's
// field.
void FillGroup(Workload& workload, const std::string& path, Group& group, Members members,
               std::int64_t minimum, const Field& where);

// Admission adds to a template, so pods that are pending say better what their like ask for.
std::shared_ptr<const PodTemplate> AsAdmitted(const Field& own, const Members& pods,
                                              Workload& workload, const std::string& path);

// Drops the groups that have no pod. Returns whether any pod is left.
bool DropEmptyGroups(Group& group);

}  // namespace gangfit::manifests
