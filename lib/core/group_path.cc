#include "gangfit/detail/base/group_path.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gangfit::detail {

const Group* GangPaths::Find(std::string_view path) const {
  return Follow(path, [](std::size_t, std::size_t) {});
}

std::vector<std::size_t> GangPaths::MemberKey(std::string_view path, std::int32_t index) const {
  std::vector<std::size_t> key{static_cast<std::size_t>(index)};
  const auto add = [&](std::size_t child, std::size_t copy) {
    key.insert(key.end(), {child, copy});
  };
  if (Follow(path, add) == nullptr) key.clear();
  return key;
}

std::size_t GangPaths::ChildOf(const Group& parent, std::string_view name) const {
  const std::vector<Group>& groups = parent.groups;
  if (groups.size() < kWide || ++wide_lookups_ <= kScans) {
    const auto child = std::find_if(groups.begin(), groups.end(),
                                    [&](const Group& group) { return group.name == name; });
    return static_cast<std::size_t>(child - groups.begin());
  }
  std::map<std::string_view, std::size_t>& by_name = indexes_[&parent];
  if (by_name.empty()) {
    for (std::size_t i = 0; i < groups.size(); ++i) by_name.emplace(groups[i].name, i);
  }
  const auto found = by_name.find(name);
  return found == by_name.end() ? groups.size() : found->second;
}

std::string WithoutFirstCopies(std::string_view path) {
  std::string plain;
  for (bool more = true; more;) {
    std::string_view step = path.substr(0, path.find('/'));
    more = step.size() < path.size();
    if (more) path.remove_prefix(step.size() + 1);
    const std::size_t open = step.find('[');
    if (open > 0 && open != std::string_view::npos && step.substr(open) == "[0]")
      step = step.substr(0, open);
    plain += step;
    if (more) plain += '/';
  }
  return plain;
}

bool IsUnderStem(std::string_view path, std::string_view stem) {
  while (!stem.empty()) {
    const std::string_view name = stem.substr(0, stem.find('/'));
    if (path.substr(0, path.find_first_of("/[")) != name) return false;
    stem.remove_prefix(std::min(stem.size(), name.size() + 1));
    path.remove_prefix(std::min(path.size(), std::min(path.find('/'), path.size()) + 1));
  }
  return true;
}

}  // namespace gangfit::detail
