#include "lib/manifests/common/collection.h"

#include <cstdint>
#include <optional>
#include <string>

namespace gangfit::manifests {

std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name) {
  const auto found = collection.priority_classes.find(name);
  if (found != collection.priority_classes.end()) return found->second.value;
  if (name.empty()) return 0;
  return std::nullopt;
}

}  // namespace gangfit::manifests
