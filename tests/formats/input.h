// Helpers for tests that feed text to the readers.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "tests/support/catch.h"

namespace gangfit::formats_test {

// The files are called a.yaml, b.yaml and so on.
inline absl::StatusOr<Input> TryRead(const std::vector<std::string>& files,
                                     InputOptions options = {}) {
  InputReader reader(std::move(options));
  std::string name = "a.yaml";
  for (const std::string& file : files) {
    std::istringstream text(file);
    if (absl::Status status = reader.Read(text, name); !status.ok()) return status;
    ++name[0];
  }
  Cluster cluster;
  return reader.Finish(cluster);
}

inline Input Read(const std::vector<std::string>& files) {
  absl::StatusOr<Input> input = TryRead(files);
  INFO(input.status().ToString());
  REQUIRE(input.ok());
  return *std::move(input);
}

inline void CheckHas(const std::string& text, std::string_view part) {
  INFO(text << "\nshould contain\n" << part);
  CHECK(text.find(part) != std::string::npos);
}

template <typename T>
void CheckRefused(const absl::StatusOr<T>& result, std::string_view message) {
  CHECK(absl::IsInvalidArgument(result.status()));
  CheckHas(std::string(result.status().message()), message);
}

inline std::string Replace(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  INFO(from);
  REQUIRE(at != std::string::npos);
  return text.replace(at, from.size(), to);
}

}  // namespace gangfit::formats_test
