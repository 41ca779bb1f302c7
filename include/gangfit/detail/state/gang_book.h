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

bool HasKeys(const Group& root);

class GangBook {
 public:
  [[nodiscard]] const std::unordered_map<std::string, OutlinePtr>& outlines() const {
    return outlines_;
  }
  // By gang. None has expired.
  [[nodiscard]] const std::map<std::string, HoldPtr, std::less<>>& holds() const { return holds_; }

  [[nodiscard]] OutlinePtr FindOutline(const std::string& gang) const;

  [[nodiscard]] HoldPtr FindHold(const std::string& gang) const;

  // Calls `visit` on the outline of each gang that has the key, by name.
  template <class Visit>
  void ForEachWithKey(const std::string& key, const Visit& visit) const {
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return;
    for (const std::string& gang : found->second) visit(*outlines_.at(gang));
  }

  void Do(const OutlinePtr& gang);

  void Do(const GangRemoval& removal);

  void Do(const HoldPtr& hold);
  void Do(const HoldRemoval& removal);

  // Aborts unless the tables agree with the outlines and holds. Defined only with GANGFIT_CHECKS.
  void CheckInvariants() const;

 private:
  std::unordered_map<std::string, OutlinePtr> outlines_;
  std::unordered_map<std::string, std::set<std::string>> by_key_;
  std::map<std::string, HoldPtr, std::less<>> holds_;
};

}  // namespace gangfit::detail
