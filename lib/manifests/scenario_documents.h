// Merges the scenario documents of the input into its collection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/scenario/document.h"
#include "lib/scenario/reader.h"

namespace gangfit::manifests {

// Remembers across documents which fields the running pods of scenarios left out.
class ScenarioDocuments {
 public:
  // Adds one scenario to `out`. `sequence` is its place among all documents of the input.
  absl::Status Read(const Value& value, const std::string& file, std::int64_t sequence,
                    Collection& out);

  // Gives each running member the fields that its entry left out. Its gang may come from any
  // document, so all of them must have been read.
  void FillMemberDefaults(Collection& out) const;

 private:
  std::vector<std::pair<std::size_t, Omissions>> omissions_;  // by position in Collection::pods
};

}  // namespace gangfit::manifests
