#include "gangfit/detail/state/gang_book.h"

#include <string>

namespace gangfit::detail {

bool HasKeys(const Group& root) {
  bool has_any = false;
  ForEachKey(root, [&](const std::string& /*key*/) { has_any = true; });
  return has_any;
}

OutlinePtr GangBook::FindOutline(const std::string& gang) const {
  const auto found = outlines_.find(gang);
  return found == outlines_.end() ? nullptr : found->second;
}

HoldPtr GangBook::FindHold(const std::string& gang) const {
  const auto found = holds_.find(gang);
  return found == holds_.end() ? nullptr : found->second;
}

void GangBook::Apply(const OutlinePtr& gang) {
  Apply(GangRemoval{gang->name});
  outlines_[gang->name] = gang;
  ForEachKey(*gang, [&](const std::string& key) { by_key_[key].insert(gang->name); });
}

void GangBook::Apply(const GangRemoval& removal) {
  const auto old = outlines_.extract(removal.name);
  if (!old) return;
  ForEachKey(*old.mapped(), [&](const std::string& key) {
    by_key_[key].erase(removal.name);
    if (by_key_[key].empty()) by_key_.erase(key);
  });
}

void GangBook::Apply(const HoldPtr& hold) { holds_[hold->gang] = hold; }

void GangBook::Apply(const HoldRemoval& removal) { holds_.erase(removal.gang); }

}  // namespace gangfit::detail
