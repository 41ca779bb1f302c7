// KAI's parts of GPUs. KAI knows no device ids: a pod's annotation asks for a part, and the tenants
// of one card have the same value of a label. So a node's GPUs get ids here, which only tell them
// apart.
#pragma once

#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Turns the annotations of running and pending pods into shares. Only the nodes that have a tenant
// list their GPUs, or all of them if some pending pod asks for a part.
void ShareKaiFractions(Collection& out);

}  // namespace gangfit::manifests
