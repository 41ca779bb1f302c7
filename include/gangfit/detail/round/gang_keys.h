// The `exclusive` and `together` keys of a round's gangs. The state knows only those of its own
// gangs, but a key also binds a gang to pods that are placed in the round.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// An index from a key to the round's gangs that have it. It borrows their groups.
class GangKeys {
 public:
  // Adds a gang. `replaces_keys` says that the state has an outline of the same name, whose keys
  // are then ignored.
  void Add(const Group& root, bool replaces_keys) {
    if (replaces_keys) roots_.insert(root.name);
    ForEachKey(root, [&](const std::string& key) { by_key_[key][root.name] = &root; });
  }

  // Returns the roots of the gangs that have the key, whether in the state or in the round.
  [[nodiscard]] std::vector<const Group*> WithKey(const State& state,
                                                  const std::string& key) const {
    std::vector<const Group*> gangs;
    state.gangs().ForEachWithKey(key, [&](const Group& other) {
      if (!roots_.contains(other.name)) gangs.push_back(&other);
    });
    if (const auto own = by_key_.find(key); own != by_key_.end()) {
      for (const auto& [name, other] : own->second) gangs.push_back(other);
    }
    return gangs;
  }

 private:
  std::unordered_set<std::string_view> roots_;
  std::map<std::string, std::map<std::string_view, const Group*>> by_key_;
};

}  // namespace gangfit::detail
