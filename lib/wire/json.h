// The functions of gangfit/wire.h from JSON to JSON, as capi/gangfit.h describes it.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace gangfit::wire {

absl::StatusOr<std::string> ReadRegistrationJson(std::string_view json);
absl::StatusOr<std::string> WriteRegistrationJson(std::string_view json);
absl::StatusOr<std::string> ReadRequestJson(std::string_view json);
absl::StatusOr<std::string> ReadAllocationJson(std::string_view json);
absl::StatusOr<std::string> WriteAllocationJson(std::string_view json);

}  // namespace gangfit::wire
