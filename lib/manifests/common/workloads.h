// The steps by which a dialect builds a Workload.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "gangfit/gang.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/notices.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Adds an empty workload for an object. Its gang has the qualified `name`, and also the object's
// kind if an object of another kind has taken that name.
Workload& AddWorkload(const Object& object, const std::string& name, const Origin& origin,
                      Collection& out);

// Records rules of the group at `path` that a plan does not honour.
void NoteIgnored(Workload& workload, const std::string& path, const IgnoredRules& ignored);

// Records as ignored the annotations by which a PodGroup asks gangfit's plugins for more than its
// spec says.
void NotePluginAnnotations(const Field& pod_group, Workload& workload);

// Reads the annotation by which a PodGroup or a Volcano Job lets gangfit's plugins move it.
void ReadStatedMoves(const Field& root, Workload& workload);

// The labels by which a pod names its group, where that is an object of its own.
inline constexpr std::array<std::string_view, 6> kGroupKeys = {kVolcanoGroupKey,
                                                               kKaiGroupKey,
                                                               kNativeGroupKey,
                                                               kCoschedulingGroupKey,
                                                               "pod-group.scheduling.sigs.k8s.io",
                                                               kKoordinatorGroupKey};

// Records as ignored the pod group that these labels name, if it is not in the input.
void NoteMissingGroup(const PodLabels& labels, Workload& workload, const std::string& path,
                      const Collection& out);

// Gives `leaf` the template's requests and node rules, and records the template under `path`. Its
// labels are as ReadPodLabels gives them.
void SetPods(Workload& workload, const std::string& path, Group& leaf, Workload::Leaf pods);

// Sets the gang's priority from the workload's own class if it names one, or else from its first
// leaf's pods.
void SetPriority(Workload& workload, const std::string& own_class, const Collection& out);

// Gives the gang a priority of its own, which no class overrules.
void SetOwnPriority(Workload& workload, std::int32_t priority);

// Renames gangs, and their pods' references to them. A name that is in use is not given again.
void RenameWorkloads(const std::map<std::string, std::string>& new_names, Collection& out);

// Returns the time of a creationTimestamp, or the infinite future if it is missing or malformed.
absl::Time CreationTime(const std::string& text);

}  // namespace gangfit::manifests
