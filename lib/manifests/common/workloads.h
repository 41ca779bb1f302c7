// The steps by which a dialect builds a Workload.
#pragma once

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

// Gives `leaf` the template's requests and node rules, and records the template under `path`. The
// labels need not have the namespace or the ports.
void SetPods(Workload& workload, const std::string& path, Group& leaf, Workload::Leaf pods);

// Sets the gang's priority from the workload's own class if it names one, or else from its first
// leaf's pods.
void SetPriority(Workload& workload, const Field& own_class, const Collection& out);

}  // namespace gangfit::manifests
