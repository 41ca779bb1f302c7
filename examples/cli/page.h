// The picture that `--html` writes. Its markup, style and script are in page/.
#pragma once

#include <string>

#include "examples/cli/plan.h"

namespace gangfit::cli {

// One page that needs no other file. Its size goes by the nodes and the plans, not by the pods that
// run. Equal runs give equal pages.
std::string HtmlReport(const Run& run);

}  // namespace gangfit::cli
