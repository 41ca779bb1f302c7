// Paths of groups, such as "decode[2]/worker".
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/gang.h"

namespace gangfit::manifests {

std::string ChildPath(const std::string& path, const std::string& name);

// Returns "name[copy]", or the bare name for the first copy.
std::string CopyName(const std::string& name, std::int64_t copy);

// Returns the path with each "[0]" left out.
std::string WithoutFirstCopies(std::string path);

// Returns the path with no copy numbers.
std::string StemOf(std::string path);

// Returns the copy numbers along a path.
std::vector<std::int64_t> CopyNumbersOf(const std::string& path);

// Returns whether `lower` is `upper`, or below it. Only `lower` may have copy numbers.
bool IsAtOrBelow(const std::string& lower, const std::string& upper);

// Returns the group at a path with no copy numbers, which must exist.
Group& GroupAt(Group& root, const std::string& stem);
const Group& GroupAt(const Group& root, const std::string& stem);

// Calls `visit` on the group and on all groups below it, parents first. Paths start below `group`.
void ForEachGroup(Group& group,
                  absl::FunctionRef<void(Group& group, const std::string& path)> visit);

}  // namespace gangfit::manifests
