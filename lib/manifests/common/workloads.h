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

Workload& AddWorkload(const Object& object, const std::string& name, const Origin& origin,
                      Collection& out);

void Note(Workload& workload, const std::string& path, const IgnoredRules& ignored);

// The annotations by which a PodGroup asks gangfit's plugins for more than its spec says.
void NotePluginAnnotations(const Field& pod_group, Workload& workload);

// Gives `leaf` the template's pods. `labels` need not have the namespace or the ports.
void SetPods(Workload& workload, const std::string& path, Group& leaf, Workload::Leaf pods);

// From the workload's own class if it names one, or else from its pods.
void SetPriority(Workload& workload, const Field& own_class, const Collection& out);

}  // namespace gangfit::manifests
