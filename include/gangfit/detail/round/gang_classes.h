// Sorts a round's gangs into equivalence classes, so that one search answers for many like gangs.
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
#include "gangfit/detail/place/avoided_pods.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/round/shortage.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"

namespace gangfit::detail {

// Stands for the gang's name in a plan that is made for a whole class.
inline constexpr std::string_view kAnyName("\0gang\0", 6);

// Gangs that differ in nothing that a search reads. If one that has no members does not fit, then
// no other without members does.
struct GangClass {
  const GangRequest* first = nullptr;
  std::vector<Gang> variants;  // the gang as it is, and then with each fallback's tolerations
  std::optional<Shortage>
      shortage_without_members;  // the shortage with no members, once it is known
};

// Owns the classes of one round. They never move.
class GangClasses {
 public:
  // Returns the gang's class, which is made if need be. A gang that has a key, a hold, pods to
  // avoid or a rule that goes by time gets a class of its own, whose variants have its name and
  // those rules.
  GangClass& Of(const GangRequest& request, bool has_a_hold) {
    const Gang& gang = request.gang;
    if (has_a_hold || HasKeys(gang.root) || gang.hold_until || gang.wait || gang.repair ||
        MayGrow(gang.root) || HasSpares(gang.root) || AvoidsPods(request.options.masks))
      return Add(request, gang);
    Gang plain{gang.root};
    plain.root.name = kAnyName;
    std::vector<GangClass*>& bucket = by_hash_[Hash(plain.root)];
    for (GangClass* gang_class : bucket) {
      if (gang_class->variants[0] == plain && AreAlike(*gang_class->first, request))
        return *gang_class;
    }
    GangClass& gang_class = Add(request, plain);
    // Gangs that differ only in what the hash leaves out are not worth a long scan.
    if (bucket.size() == kMostPerBucket) bucket.erase(bucket.begin());
    bucket.push_back(&gang_class);
    return gang_class;
  }

 private:
  static constexpr std::size_t kMostPerBucket = 16;

  GangClass& Add(const GangRequest& request, const Gang& gang) {
    GangClass& gang_class = classes_.emplace_back(GangClass{&request, {gang}});
    for (const Fallback& fallback : request.gang.away)
      AddTolerations(gang_class.variants.emplace_back(gang).root, fallback.tolerations);
    return gang_class;
  }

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

  std::deque<GangClass> classes_;
  std::unordered_map<std::size_t, std::vector<GangClass*>> by_hash_;
};

}  // namespace gangfit::detail
