// Finds the cheapest victims that leave room for a given number of places on one node.
//
// This is a covering knapsack in several dimensions, whose items are lone pods and bundles. It
// starts with every item lifted. An item that cannot stay even then is forced. The others are
// choices, decided by depth-first branch and bound, the costliest first and staying before going.
// The bound is, for each resource, the amount that is still short times its lowest price for a
// unit.
//
// The worst case is exponential, so a search is limited in steps, and a node with very many choices
// gets only a greedy answer. is_rough() tells when either may have missed the least price.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/bundles.h"
#include "gangfit/detail/preempt/node_space.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// Solves that problem for one demand, a node at a time. Each call leaves the state as it was.
class NodePrices {
 public:
  NodePrices(const RoomDemand& demand, Victims& victims)
      : demand_(&demand), victims_(&victims), space_(demand, victims), bundles_(demand, victims) {}

  [[nodiscard]] bool gave_up() const { return space_.gave_up(); }
  // Returns whether some search was cut short, so that its price may be too high.
  [[nodiscard]] bool is_rough() const { return is_rough_; }
  std::int64_t TakeWork() {
    return std::exchange(work_, 0) + space_.TakeWork() + bundles_.TakeWork();
  }
  // Renews the allowance of steps that hard nodes share, which bounds the time for a whole cluster.
  void Refill() { allowance_ = kAllowance; }

  // Calls `visit(price)` for one granule, two, and so on, up to `granules` or as many as could fit.
  // Stops early if the budget runs out.
  template <class Visit>
  void Tabulate(Slot node, std::int64_t granules, Rank ceiling, WorkBudget& budget,
                const Visit& visit) {
    if (!space_.Enter(node)) return;
    const std::int64_t granule = demand_->tiers.back().granule;
    const std::int64_t free = space_.Places(granules * granule);
    std::int64_t places = granule;
    for (; places <= free; places += granule) visit(std::int64_t{0});
    if (places > granules * granule) return;
    LiftAll(node, ceiling);
    for (const std::int64_t most = space_.Places(granules * granule); places <= most;) {
      budget.Charge(TakeWork());
      if (budget.IsExhausted()) break;
      Solve(places, /*by_name=*/space_.has_devices());
      for (const std::int64_t fitting = std::max(places, PlacesAfterBest(places, most));
           places <= fitting; places += granule)
        visit(best_);
    }
    PutBackAll();
  }

  // Appends the victims for a number of granules that Tabulate has priced.
  void Choose(Slot node, std::int64_t granules, Rank ceiling, std::vector<VictimId>& chosen) {
    const std::int64_t places = granules * demand_->tiers.back().granule;
    if (!space_.Enter(node) || space_.Fits(places)) return;
    LiftAll(node, ceiling);
    Solve(places, /*by_name=*/true);
    for (const Item& item : items_) {
      if (item.goes) ForEachPod(item, [&](VictimId id) { chosen.push_back(id); });
    }
    PutBackAll();
  }

 private:
  static constexpr std::int64_t kAllowance = 400'000;
  static constexpr std::int64_t kMostSteps = 20'000;  // on one node
  static constexpr std::size_t kMostChoices = 256;    // beyond which it is greedy
  static constexpr std::int64_t kNone = INT64_MAX;

  // A lone pod, or a bundle's pods on this node.
  struct Item {
    std::int64_t price = 0;
    std::size_t pods = 0;  // the head of its list in `pods_`
    const RunningGang* gang = nullptr;
    PartId part;
    bool goes = false;  // it is evicted in the best answer
  };

  // An entry in an item's list of pods.
  struct Link {
    VictimId id;
    std::size_t next;  // its own index at the end of a list
  };

  // An item that may stay or go. The first in order are the first to stay.
  struct Choice {
    Item* item = nullptr;
    std::int64_t device_price = 0;  // of all the choices on its first device
    std::string_view device;
    absl::InlinedVector<absl::int128, 4> amounts;  // for each resource of a place
    Rank rank = kNoEviction;
    const PodRecord* pod = nullptr;  // the first by name
    bool goes = false;
    // Over this and all later choices: the sum of each amount, and its least price a unit.
    absl::InlinedVector<std::pair<absl::int128, double>, 4> rest;
  };

  template <class Visit>
  void ForEachPod(const Item& item, const Visit& visit) const {
    for (std::size_t at = item.pods;; at = pods_[at].next) {
      visit(pods_[at].id);
      if (pods_[at].next == at) return;
    }
  }
  void Lift(const Item& item) {
    ForEachPod(item, [&](VictimId id) { space_.Lift(id); });
  }
  void PutBack(const Item& item) {
    ForEachPod(item, [&](VictimId id) { space_.PutBack(id); });
  }

  // Groups the node's open pods into items, and lifts them all.
  void LiftAll(Slot node, Rank ceiling) {
    items_.clear();
    pods_.clear();
    victims_->ForEachOpen(node, ceiling, [&](VictimId id) {
      const Bundles::Bundle bundle = bundles_.Of(id, ceiling);
      if (bundle.surcharge == Bundles::kBarred) return;
      const Victim& victim = (*victims_)[id];
      const auto same = [&](const Item& item) {
        return item.gang == victim.gang && item.part == bundle.part;
      };
      auto item =
          bundle.part.valid() ? std::find_if(items_.begin(), items_.end(), same) : items_.end();
      if (item == items_.end())
        item = items_.insert(item, {bundle.surcharge, pods_.size(), victim.gang, bundle.part});
      item->price += victim.cost;
      const std::size_t next = std::exchange(item->pods, pods_.size());
      pods_.push_back({id, next});
      space_.Lift(id);
    });
    work_ += 1 + std::ssize(pods_);
  }

  // Puts back in the state what LiftAll lifted there.
  void PutBackAll() {
    for (std::size_t i = 0; space_.has_devices() && i < pods_.size(); ++i)
      space_.PutBack(pods_[i].id);
  }

  // Returns the places that fit after the best answer, which may be more than were asked for.
  std::int64_t PlacesAfterBest(std::int64_t places, std::int64_t most) {
    if (places == most) return most;
    for (const Item& item : items_) {
      if (!item.goes) PutBack(item);
    }
    const std::int64_t fitting = space_.Places(most);
    for (const Item& item : items_) {
      if (!item.goes) Lift(item);
    }
    return fitting;
  }

  // Sets `best_` and each item's `goes`. Of items that are alike, `by_name` picks by their names;
  // without it any may be picked.
  void Solve(std::int64_t places, bool by_name) {
    places_ = places;
    std::int64_t forced = 0;
    choices_.clear();
    for (Item& item : items_) {
      PutBack(item);
      item.goes = !space_.Fits(places);
      Lift(item);
      if (item.goes) {
        forced += item.price;
      } else {
        choices_.push_back({&item});
      }
    }
    work_ += std::ssize(items_);
    best_ = forced;
    if (choices_.empty()) return;
    SortChoices(by_name);
    best_ = kNone;
    const std::int64_t own_steps = 8 * std::ssize(choices_);
    const std::int64_t given = own_steps + std::min(allowance_, kMostSteps);
    steps_ = given;
    choices_.size() > kMostChoices ? Greedy(forced) : Descend(0, forced);
    allowance_ -= std::clamp<std::int64_t>(given - steps_ - own_steps, 0, allowance_);
    work_ += own_steps + given - steps_;
  }

  void Describe(Choice& choice, bool by_name) const {
    choice.amounts.resize(demand_->per_place.size());
    ForEachPod(*choice.item, [&](VictimId id) {
      const Victim& victim = (*victims_)[id];
      for (std::size_t i = 0; i < demand_->per_place.size(); ++i)
        choice.amounts[i] += AmountOf(*victim.demand, demand_->per_place[i].resource);
      choice.rank = std::max(choice.rank, victim.rank);
      if (by_name && (choice.pod == nullptr || victim.pod->name < choice.pod->name))
        choice.pod = victim.pod;
    });
    if (space_.has_devices() && choice.pod != nullptr && !choice.pod->Devices().empty())
      choice.device = choice.pod->Devices()[0].id;
  }

  // Sorts the choices and fills in their `rest`. The pods of the cheapest device come last, so that
  // the first answer clears that device.
  void SortChoices(bool by_name) {
    std::map<std::string_view, std::int64_t> by_device;
    for (Choice& choice : choices_) {
      Describe(choice, by_name);
      if (!choice.device.empty()) by_device[choice.device] += choice.item->price;
    }
    for (Choice& choice : choices_)
      choice.device_price = choice.device.empty() ? choice.item->price : by_device[choice.device];
    std::sort(choices_.begin(), choices_.end(), [](const Choice& a, const Choice& b) {
      const auto first = std::tie(b.device_price, a.device, b.item->price, a.amounts, b.rank);
      const auto second = std::tie(a.device_price, b.device, a.item->price, b.amounts, a.rank);
      if (first != second || a.pod == nullptr) return first < second;
      return std::tie(a.pod->reserved, a.pod->name) < std::tie(b.pod->reserved, b.pod->name);
    });
    absl::InlinedVector<std::pair<absl::int128, double>, 4> rest(
        demand_->per_place.size(), {0, std::numeric_limits<double>::infinity()});
    for (auto choice = choices_.rbegin(); choice != choices_.rend(); ++choice) {
      for (std::size_t i = 0; i < rest.size(); ++i) {
        if (choice->amounts[i] == 0) continue;
        rest[i].first += choice->amounts[i];
        rest[i].second = std::min(rest[i].second, static_cast<double>(choice->item->price) /
                                                      static_cast<double>(choice->amounts[i]));
      }
      choice->rest = rest;
    }
  }

  // Returns a lower bound on the price of this choice and all later ones.
  [[nodiscard]] std::int64_t LowerBound(const Choice& choice) const {
    constexpr double kRoundingRoom = 1 - 1e-9;
    double bound = 0;
    for (std::size_t i = 0; i < choice.rest.size(); ++i) {
      const absl::int128 lacking = choice.rest[i].first - space_.Slack(i, places_);
      if (lacking > 0)
        bound = std::max(bound, static_cast<double>(lacking) * choice.rest[i].second);
    }
    return static_cast<std::int64_t>(std::ceil(bound * kRoundingRoom));
  }

  // Returns whether evicting the choice cannot help: it uses no resource that would be short if it
  // and all later choices stayed.
  [[nodiscard]] bool IsBystander(const Choice& choice) const {
    for (std::size_t i = 0; i < choice.rest.size(); ++i) {
      if (choice.amounts[i] > 0 && choice.rest[i].first > space_.Slack(i, places_)) return false;
    }
    return !space_.has_devices();
  }

  // Decides the choices from `at` on, where `price` has been paid for the earlier ones.
  void Descend(std::size_t at, std::int64_t price) {
    if (price >= best_) return;
    if (at == choices_.size()) {
      best_ = price;
      for (const Choice& choice : choices_) choice.item->goes = choice.goes;
      return;
    }
    Choice& choice = choices_[at];
    if (best_ != kNone && price + LowerBound(choice) >= best_) return;
    if (--steps_ < 0 && best_ != kNone) {
      is_rough_ = true;
      return;
    }
    // Of like items, those that stay come first.
    const Choice& before = choices_[at > 0 ? at - 1 : 0];
    if (at == 0 || !before.goes || space_.has_devices() ||
        before.item->price != choice.item->price || before.amounts != choice.amounts) {
      choice.goes = false;
      PutBack(*choice.item);
      if (space_.Fits(places_)) Descend(at + 1, price);
      Lift(*choice.item);
    }
    choice.goes = true;
    if (!IsBystander(choice)) Descend(at + 1, price + choice.item->price);
  }

  // Lets each choice stay, in order, if the places still fit beside it.
  void Greedy(std::int64_t price) {
    const std::int64_t bound = price + LowerBound(choices_.front());
    for (const Choice& choice : choices_) {
      PutBack(*choice.item);
      choice.item->goes = !space_.Fits(places_);
      if (!choice.item->goes) continue;
      Lift(*choice.item);
      price += choice.item->price;
    }
    for (const Choice& choice : choices_) {
      if (!choice.item->goes) Lift(*choice.item);
    }
    best_ = price;
    is_rough_ = is_rough_ || price > bound;
  }

  const RoomDemand* demand_;
  Victims* victims_;

  NodeSpace space_;
  Bundles bundles_;
  std::int64_t allowance_ = kAllowance;
  std::int64_t work_ = 0;
  bool is_rough_ = false;

  // The state of the node that is being priced.
  std::vector<Item> items_;
  std::vector<Link> pods_;
  std::vector<Choice> choices_;
  std::int64_t places_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t best_ = kNone;
};

}  // namespace gangfit::detail
