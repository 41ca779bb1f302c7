#include "lib/manifests/common/collection.h"

#include <cstdint>
#include <optional>
#include <string>

namespace gangfit::manifests {

void Workload::NoteRule(const std::string& path, const std::string& rule) {
  notices.push_back({path, {rule, input.origin.ToString() + ": " + rule + " is not honoured"}});
}

std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name) {
  const auto found = collection.priority_classes.find(name);
  if (found != collection.priority_classes.end()) return found->second;
  if (name.empty()) return 0;
  return std::nullopt;
}

}  // namespace gangfit::manifests
