// The layers of docs/architecture.md: an include never runs from a lower one up to a higher one.
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

// Folders that are side by side have one height, and do not include each other.
const std::map<std::string, int>& Layers() {
  static const std::map<std::string, int> kLayers{{"gangfit", 0},
                                                  {"gangfit/detail/base", 1},
                                                  {"gangfit/detail/topology", 2},
                                                  {"gangfit/detail/devices", 3},
                                                  {"gangfit/detail/state", 4},
                                                  {"gangfit/detail/fit", 5},
                                                  {"gangfit/detail/solver/problem", 6},
                                                  {"gangfit/detail/solver/tables", 7},
                                                  {"gangfit/detail/solver/partial", 8},
                                                  {"gangfit/detail/solver/bounds", 9},
                                                  {"gangfit/detail/solver/search", 10},
                                                  {"gangfit/detail/solver/report", 11},
                                                  {"gangfit/detail/preempt", 12},
                                                  {"gangfit/detail/place", 13},
                                                  {"gangfit/detail/round", 14},
                                                  {"gangfit/detail/advice", 14},
                                                  {"gangfit/detail/moves", 14},
                                                  {"lib", 15},
                                                  {"lib/manifests", 16},
                                                  {"capi", 16}};
  return kLayers;
}

// Returns the innermost listed folder that has the file. A folder of detail/ must be listed itself.
std::optional<std::string> LayerOf(std::string path) {
  while (path.find('/') != std::string::npos) {
    path.resize(path.rfind('/'));
    if (Layers().contains(path)) return path;
    if (path == "gangfit/detail") break;
  }
  return std::nullopt;
}

bool MayInclude(const std::string& file, const std::string& header) {
  const std::optional<std::string> own = LayerOf(file);
  const std::optional<std::string> other = LayerOf(header);
  if (header.starts_with("Eigen/")) return own != "gangfit";
  const bool is_ours = other || header.starts_with("gangfit/");
  if (!is_ours) return header.find("..") == std::string::npos;
  return own && other && (own == other || Layers().at(*other) < Layers().at(*own));
}

std::vector<std::string> IncludesOf(const std::filesystem::path& file) {
  constexpr std::string_view kDirective = "#include ";
  std::vector<std::string> headers;
  std::ifstream text(file);
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with(kDirective)) continue;
    const std::size_t first = kDirective.size() + 1;
    headers.push_back(line.substr(first, line.find_first_of("\">", first) - first));
  }
  return headers;
}

TEST_CASE("An include that runs up the layers is told from one that runs down", "[layers]") {
  CHECK(MayInclude("gangfit/detail/place/a.h", "gangfit/detail/devices/sharing/b.h"));
  CHECK(MayInclude("lib/check/a.cc", "gangfit/detail/state/b.h"));
  CHECK_FALSE(MayInclude("gangfit/detail/devices/a.h", "gangfit/detail/state/b.h"));
  CHECK_FALSE(MayInclude("gangfit/detail/solver/bounds/a.h", "gangfit/detail/solver/search/b.h"));
  CHECK_FALSE(MayInclude("gangfit/detail/round/a.h", "gangfit/detail/advice/b.h"));
  CHECK_FALSE(MayInclude("gangfit/detail/place/a.h", "lib/check/plan.h"));
  CHECK_FALSE(MayInclude("gangfit/detail/base/a.h", "../state/b.h"));
  CHECK_FALSE(MayInclude("gangfit/detail/unlisted/a.h", "gangfit/model.h"));
  CHECK_FALSE(MayInclude("gangfit/session.h", "gangfit/detail/base/ids.h"));
  CHECK_FALSE(MayInclude("gangfit/session.h", "Eigen/Core"));
  CHECK_FALSE(MayInclude("lib/cluster.cc", "lib/manifests/documents.h"));
}

TEST_CASE("Includes run down the layers", "[layers]") {
  int includes = 0;
  for (const char* folder : {"include", "lib", "capi/shim"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.path().extension() != ".h" && entry.path().extension() != ".cc") continue;
      std::string file = entry.path().generic_string();
      if (file.starts_with("include/")) file.erase(0, file.find('/') + 1);
      for (const std::string& header : IncludesOf(entry.path())) {
        CAPTURE(file, header);
        CHECK(MayInclude(file, header));
        ++includes;
      }
    }
  }
  CHECK(includes > 1000);
}

}  // namespace
}  // namespace gangfit::test
