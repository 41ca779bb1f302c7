#pragma once

#include <string>
#include <string_view>

#include "examples/cli/plan.h"

namespace gangfit::cli {

// One object, with a line for each gang.
std::string JsonReport(const Run& run);

// A tree for each gang: its groups, their domains and their nodes, or why it is not placed.
std::string TreeReport(const Run& run);

// Escapes control characters and bytes that are not UTF-8, so that input cannot drive a terminal.
std::string Printable(std::string_view text);

}  // namespace gangfit::cli
