// `gangfit kinds`, which tells kubectl what to fetch. kubectl fetches nothing if it is asked for
// one kind that the cluster lacks, so the list has to start from those that the cluster has.
#pragma once

#include <istream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gangfit/manifests.h"

namespace gangfit::cli {

// Takes the table of `kubectl api-resources`, and returns the resources in it that gangfit reads,
// as one argument for `kubectl get`.
inline absl::StatusOr<std::string> ResourcesToFetch(std::istream& table) {
  std::vector<std::string> resources;
  for (std::string row; std::getline(table, row);) {
    // The columns are NAME, SHORTNAMES, APIVERSION, NAMESPACED and KIND. The second may be empty.
    const std::vector<std::string> cells =
        absl::StrSplit(row, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    for (std::size_t i = 2; i + 1 < cells.size(); ++i) {
      const std::string& version = cells[i - 1];
      if ((cells[i] != "true" && cells[i] != "false") || !ReadsKind(version, cells[i + 1]))
        continue;
      const std::size_t slash = version.find('/');
      resources.push_back(slash == std::string::npos ? cells[0]
                                                     : cells[0] + "." + version.substr(0, slash));
    }
  }
  if (resources.empty())
    return absl::InvalidArgumentError(
        "kinds needs the table of `kubectl api-resources` on standard input");
  return absl::StrJoin(resources, ",") + "\n";
}

}  // namespace gangfit::cli
