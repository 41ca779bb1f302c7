#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace gangfit {

// Where in a file something was read.
struct Origin {
  std::string file;  // may be empty
  std::int64_t line = 1;

  // Returns "cluster.yaml:12", or "line 12" without a file.
  [[nodiscard]] std::string ToString() const;
  // Returns InvalidArgument with the message "cluster.yaml:12: <cause>".
  [[nodiscard]] absl::Status Refusal(std::string_view cause) const;
};

}  // namespace gangfit
