// Paths of groups, such as "decode[2]/worker".
#pragma once

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "gangfit/gang.h"

namespace gangfit::manifests {

std::string Below(const std::string& path, const std::string& name);

std::string CopyName(const std::string& name, std::int64_t copy);

std::string WithoutFirstCopies(std::string path);

std::string StemOf(std::string path);

// Calls `visit` on the group and all below it, parents first.
void Walk(Group& group, absl::FunctionRef<void(Group& group, const std::string& path)> visit);

}  // namespace gangfit::manifests
