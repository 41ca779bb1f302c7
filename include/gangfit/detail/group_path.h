// Reads paths such as "decode[2]/worker".
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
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

// Calls `visit(group, stem)` on the root and all below it. A stem is a path with no copy numbers.
template <class Tree, class Visit>
void ForEachGroup(Tree& group, const Visit& visit, const std::string& stem = "") {
  visit(group, stem);
  for (Tree& child : group.groups)
    ForEachGroup(child, visit, stem.empty() ? child.name : stem + "/" + child.name);
}

template <class Test>
bool AnyGroup(const Group& group, const Test& test) {
  return test(group) || std::any_of(group.groups.begin(), group.groups.end(),
                                    [&](const Group& child) { return AnyGroup(child, test); });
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
