// What a state knows of gangs apart from their pods: outlines, the keys that tie them, and holds.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "gangfit/detail/state/records.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// Calls `visit` on the key of each `exclusive` and `together` in the tree.
template <class Visit>
void ForEachKey(const Group& group, const Visit& visit) {
  if (group.exclusive) visit(group.exclusive->key);
  if (group.together) visit(group.together->key);
  for (const Group& child : group.groups) ForEachKey(child, visit);
}

// Returns whether any group in the tree has an `exclusive` or a `together`.
bool HasKeys(const Group& root);

// The outline and the hold of each gang, by its name.
class GangBook {
 public:
  [[nodiscard]] const std::unordered_map<std::string, OutlinePtr>& outlines() const {
    return outlines_;
  }
  // Returns the holds by gang. The cluster removes those that expire.
  [[nodiscard]] const std::map<std::string, HoldPtr, std::less<>>& holds() const { return holds_; }

  // These return null if the gang has none.
  [[nodiscard]] OutlinePtr FindOutline(const std::string& gang) const;
  [[nodiscard]] HoldPtr FindHold(const std::string& gang) const;

  // Calls `visit` on the outline of each gang that has the key, in name order.
  template <class Visit>
  void ForEachWithKey(const std::string& key, const Visit& visit) const {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return;
    for (const std::string& gang : found->second) visit(*outlines_.at(gang));
  }

  void Apply(const OutlinePtr& gang);

  void Apply(const GangRemoval& removal);

  void Apply(const HoldPtr& hold);
  void Apply(const HoldRemoval& removal);

  // Aborts unless the tables agree with the outlines and holds. Defined only with GANGFIT_CHECKS.
  void CheckInvariants() const;

 private:
  std::unordered_map<std::string, OutlinePtr> outlines_;
  std::unordered_map<std::string, std::set<std::string>> by_key_;  // the gangs that have each key
  std::map<std::string, HoldPtr, std::less<>> holds_;
};

}  // namespace gangfit::detail
