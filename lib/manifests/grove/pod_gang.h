// Grove's PodGang: a leaf for each of its pod groups, under the group config that lists it.
#pragma once

#include <memory>

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

std::unique_ptr<Dialect> NewPodGangDialect();

}  // namespace gangfit::manifests
