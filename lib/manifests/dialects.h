// The list of all dialects.
#pragma once

#include "lib/manifests/common/dialect.h"

namespace gangfit::manifests {

// Returns one of each dialect. Where several describe one pod, the first has it.
Dialects NewDialects();

}  // namespace gangfit::manifests
