#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "absl/hash/hash.h"
#include "gangfit/detail/round/shortage.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Stands for a gang's name in a plan that is made for all of its kind.
inline constexpr std::string_view kAnyName("\0gang\0", 6);

// Gangs that differ in nothing that a search reads. With no members, one's failure is that of all.
struct Kind {
  const GangRequest* first = nullptr;
  std::vector<Gang> variants;  // as it is, and then with each fallback's tolerations
  std::optional<Shortage> whole;
};

class Kinds {
 public:
  // A gang that `is_tied` to others, by a key or a hold, is of a kind of its own.
  Kind& Of(const GangRequest& request, bool is_tied) {
    Gang plain{request.gang.root};
    plain.root.name = kAnyName;
    std::vector<Kind*>& near = by_hash_[Hash(plain.root)];
    for (Kind* kind : near) {
      if (!is_tied && kind->variants[0] == plain && AreAlike(*kind->first, request)) return *kind;
    }
    Kind& kind = kinds_.emplace_back(Kind{&request, {plain}});
    for (const Fallback& fallback : request.gang.away)
      Tolerate(kind.variants.emplace_back(plain).root, fallback.tolerations);
    if (is_tied) return kind;
    // Those that differ only in what the hash leaves out are not worth a long scan.
    if (near.size() == kMostNear) near.erase(near.begin());
    near.push_back(&kind);
    return kind;
  }

 private:
  static constexpr std::size_t kMostNear = 16;

  static std::size_t Hash(const Group& group) {
    const auto own = std::tie(group.name, group.replicas, group.pods, group.required,
                              group.requests, group.node_selector);
    std::size_t hash = absl::Hash<std::remove_const_t<decltype(own)>>()(own);
    for (const Group& child : group.groups) hash = 31 * hash + Hash(child);
    return hash;
  }

  static bool AreAlike(const GangRequest& a, const GangRequest& b) {
    const auto key = [](const GangRequest& each) {
      const PlaceOptions& options = each.options;
      return std::tie(each.gang.preemptible, each.gang.away, options.masks, options.share_policy,
                      options.use_releasing, options.budget, options.cancel);
    };
    return key(a) == key(b) && a.options.deadline.has_value() == b.options.deadline.has_value();
  }

  static void Tolerate(Group& group, const std::vector<Toleration>& more) {
    if (group.groups.empty())
      group.tolerations.insert(group.tolerations.end(), more.begin(), more.end());
    for (Group& child : group.groups) Tolerate(child, more);
  }

  std::deque<Kind> kinds_;
  std::unordered_map<std::size_t, std::vector<Kind*>> by_hash_;
};

}  // namespace gangfit::detail
