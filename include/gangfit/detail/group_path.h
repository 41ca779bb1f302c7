// Reads paths such as "decode[2]/worker".
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <system_error>
#include <vector>

#include "gangfit/gang.h"

namespace gangfit::detail {

// Calls `step(child, copy)` with the position of each group on the path among its siblings, and
// returns the last group. Returns null if the gang has no such copy.
template <class Step>
const Group* FollowPath(const Group& root, std::string_view path, const Step& step) {
  const Group* at = &root;
  for (bool more = !path.empty(); more;) {
    const std::size_t slash = path.find('/');
    std::string_view name = path.substr(0, slash);
    more = slash != std::string_view::npos;
    if (more) path.remove_prefix(slash + 1);

    std::uint32_t copy = 0;
    if (const std::size_t open = name.find('['); open != std::string_view::npos) {
      const char* const last = name.data() + name.size() - 1;
      if (*last != ']') return nullptr;
      const auto [end, error] = std::from_chars(name.data() + open + 1, last, copy);
      if (error != std::errc() || end != last) return nullptr;
      if (name[open + 1] == '0' && open + 3 < name.size()) return nullptr;  // one spelling a copy
      name = name.substr(0, open);
    }
    const auto child = std::find_if(at->groups.begin(), at->groups.end(),
                                    [&](const Group& group) { return group.name == name; });
    if (child == at->groups.end() || copy >= child->replicas) return nullptr;
    step(static_cast<std::size_t>(child - at->groups.begin()), std::size_t{copy});
    at = &*child;
  }
  return at;
}

inline const Group* FindGroup(const Group& root, std::string_view path) {
  return FollowPath(root, path, [](std::size_t, std::size_t) {});
}

// Equal for two spellings of one member. Empty if the gang has no such copy.
inline std::vector<std::size_t> MemberKey(const Group& root, std::string_view path,
                                          std::int32_t index) {
  std::vector<std::size_t> key{static_cast<std::size_t>(index)};
  const auto add = [&](std::size_t child, std::size_t copy) {
    key.insert(key.end(), {child, copy});
  };
  if (FollowPath(root, path, add) == nullptr) key.clear();
  return key;
}

}  // namespace gangfit::detail
