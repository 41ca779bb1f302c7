#pragma once

#include <string>

#include "examples/cli/plan.h"

namespace gangfit::cli {

// One object, with a line for each gang and each step.
std::string JsonReport(const Run& run, Command command);

// A tree for each gang: its groups, their domains and their nodes, its victims, or why it is not
// placed. Like gangs share one tree. After a round, also one for each pool. A move plan
// has its steps and the free domains first.
std::string TreeReport(const Run& run, Command command);

}  // namespace gangfit::cli
