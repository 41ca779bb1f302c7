// Reads paths such as "decode[2]/worker", which name one copy of one group in a gang.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gangfit/gang.h"

namespace gangfit::detail {

// Looks up paths in one gang, which must outlive it. Keep one object for many look-ups, since it
// builds an index of groups with many children once it has scanned a few.
class GangPaths {
 public:
  explicit GangPaths(const Group& root) : root_(&root) {}

  // Calls `step(child, copy)` with the position of each group on the path among its siblings, and
  // returns the last group. Returns null if the gang has no such copy.
  template <class Step>
  const Group* Follow(std::string_view path, const Step& step) const {
    const Group* at = root_;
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
      const std::size_t child = ChildOf(*at, name);
      if (child == at->groups.size() || copy >= at->groups[child].replicas) return nullptr;
      step(child, std::size_t{copy});
      at = &at->groups[child];
    }
    return at;
  }

  // Returns the group at the path, or null if the gang has no such copy.
  [[nodiscard]] const Group* Find(std::string_view path) const;

  // Returns a key for pod `index` of the group at `path`, which is the same for every spelling of
  // that path. Returns an empty key if the gang has no such copy.
  [[nodiscard]] std::vector<std::size_t> MemberKey(std::string_view path, std::int32_t index) const;

 private:
  // A group with fewer than kWide children is always scanned, and so are the first kScans wider
  // ones.
  static constexpr std::size_t kWide = 32;
  static constexpr std::size_t kScans = 8;

  // Returns the position of the child of that name, or the number of children if there is none.
  [[nodiscard]] std::size_t ChildOf(const Group& parent, std::string_view name) const;

  const Group* root_;
  mutable std::size_t wide_lookups_ = 0;
  mutable std::map<const Group*, std::map<std::string_view, std::size_t>> indexes_;
};

// Returns the path with each "[0]" left out, so that "a[0]/b" is "a/b".
std::string WithoutFirstCopies(std::string_view path);

// Returns whether the path lies at or under the group at `stem`. It compares names alone, so it
// also answers for a copy that the gang does not have yet.
bool IsUnderStem(std::string_view path, std::string_view stem);

// Calls `visit(group, stem)` on the root and all below it. A stem is a path with no copy numbers.
template <class Tree, class Visit>
void ForEachGroup(Tree& group, const Visit& visit, const std::string& stem = "") {
  visit(group, stem);
  for (Tree& child : group.groups)
    ForEachGroup(child, visit, stem.empty() ? child.name : stem + "/" + child.name);
}

// Returns whether `test` is true of the group or of any group below it.
template <class Test>
bool AnyGroup(const Group& group, const Test& test) {
  return test(group) || std::any_of(group.groups.begin(), group.groups.end(),
                                    [&](const Group& child) { return AnyGroup(child, test); });
}

}  // namespace gangfit::detail
