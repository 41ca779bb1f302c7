// The list of all dialects.
#pragma once

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

// Adds one of each dialect to a list that then stays where it is. Where several describe one pod,
// the first has it.
void AddDialects(Dialects& dialects);

}  // namespace gangfit::manifests
