// The cheapest victims that leave one node with so many places: a covering knapsack, by depth-first
// search from the state in which all are gone.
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

class NodePrices {
 public:
  NodePrices(const RoomDemand& need, Victims& victims)
      : need_(&need), victims_(&victims), space_(need, victims), bundles_(need, victims) {}

  [[nodiscard]] bool gave_up() const { return space_.gave_up(); }
  // Whether some search was cut short, so that its price may be too high.
  [[nodiscard]] bool is_rough() const { return is_rough_; }
  std::int64_t TakeWork() {
    return std::exchange(work_, 0) + space_.TakeWork() + bundles_.TakeWork();
  }
  // Hard nodes share an allowance of steps, so that all of a cluster's take a bounded time.
  void Refill() { allowance_ = kAllowance; }

  // Calls `visit(price)` for one granule, two, and so on up to `steps` or as many as it could hold.
  // Stops early if the meter runs out.
  template <class Visit>
  void Tabulate(Slot node, std::int64_t steps, Rank ceiling, WorkBudget& budget,
                const Visit& visit) {
    if (!space_.Enter(node)) return;
    const std::int64_t granule = need_->tiers.back().granule;
    const std::int64_t free = space_.Places(steps * granule);
    std::int64_t places = granule;
    for (; places <= free; places += granule) visit(std::int64_t{0});
    if (places > steps * granule) return;
    LiftAll(node, ceiling);
    for (const std::int64_t most = space_.Places(steps * granule); places <= most;) {
      budget.Charge(TakeWork());
      if (budget.IsExhausted()) break;
      Solve(places, /*by_name=*/space_.has_devices());
      for (const std::int64_t held = std::max(places, Held(places, most)); places <= held;
           places += granule)
        visit(best_);
    }
    Leave();
  }

  // Appends the victims for a number of granules that Tabulate has priced.
  void Choose(Slot node, std::int64_t steps, Rank ceiling, std::vector<VictimId>& chosen) {
    const std::int64_t places = steps * need_->tiers.back().granule;
    if (!space_.Enter(node) || space_.Holds(places)) return;
    LiftAll(node, ceiling);
    Solve(places, /*by_name=*/true);
    for (const Item& item : items_) {
      if (item.goes) ForEachPod(item, [&](VictimId id) { chosen.push_back(id); });
    }
    Leave();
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
    bool goes = false;  // in the best answer
  };

  struct Link {
    VictimId id;
    std::size_t next;  // its own place at the end of a list
  };

  // An item that may stay or go. The first in order are the first to stay.
  struct Choice {
    Item* item = nullptr;
    std::int64_t device_price = 0;  // of all the choices on its first device
    std::string_view device;
    absl::InlinedVector<absl::int128, 4> amounts;  // as the need's demand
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

  void LiftAll(Slot node, Rank ceiling) {
    items_.clear();
    pods_.clear();
    victims_->ForEachOpen(node, ceiling, [&](VictimId id) {
      const Bundles::Tie tie = bundles_.Of(id, ceiling);
      if (tie.surcharge == Bundles::kBarred) return;
      const Victim& victim = (*victims_)[id];
      const auto same = [&](const Item& item) {
        return item.gang == victim.gang && item.part == tie.part;
      };
      auto item =
          tie.part.valid() ? std::find_if(items_.begin(), items_.end(), same) : items_.end();
      if (item == items_.end())
        item = items_.insert(item, {tie.surcharge, pods_.size(), victim.gang, tie.part});
      item->price += victim.cost;
      const std::size_t next = std::exchange(item->pods, pods_.size());
      pods_.push_back({id, next});
      space_.Lift(id);
    });
    work_ += 1 + std::ssize(pods_);
  }

  void Leave() {
    for (std::size_t i = 0; space_.has_devices() && i < pods_.size(); ++i)
      space_.PutBack(pods_[i].id);
  }

  // The places that the best answer leaves, which may be more than were asked for.
  std::int64_t Held(std::int64_t places, std::int64_t most) {
    if (places == most) return most;
    for (const Item& item : items_) {
      if (!item.goes) PutBack(item);
    }
    const std::int64_t held = space_.Places(most);
    for (const Item& item : items_) {
      if (!item.goes) Lift(item);
    }
    return held;
  }

  // Sets `best_` and each item's `goes`. Without `by_name`, any of several like items may be those.
  void Solve(std::int64_t places, bool by_name) {
    places_ = places;
    std::int64_t forced = 0;
    choices_.clear();
    for (Item& item : items_) {
      PutBack(item);
      item.goes = !space_.Holds(places);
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
    Order(by_name);
    best_ = kNone;
    const std::int64_t own = 8 * std::ssize(choices_);
    const std::int64_t given = own + std::min(allowance_, kMostSteps);
    steps_ = given;
    choices_.size() > kMostChoices ? Greedy(forced) : Descend(0, forced);
    allowance_ -= std::clamp<std::int64_t>(given - steps_ - own, 0, allowance_);
    work_ += own + given - steps_;
  }

  void Describe(Choice& choice, bool by_name) const {
    choice.amounts.resize(need_->per_place.size());
    ForEachPod(*choice.item, [&](VictimId id) {
      const Victim& victim = (*victims_)[id];
      for (std::size_t i = 0; i < need_->per_place.size(); ++i)
        choice.amounts[i] += AmountOf(*victim.demand, need_->per_place[i].resource);
      choice.rank = std::max(choice.rank, victim.rank);
      if (by_name && (choice.pod == nullptr || victim.pod->name < choice.pod->name))
        choice.pod = victim.pod;
    });
    if (space_.has_devices() && choice.pod != nullptr && !choice.pod->Devices().empty())
      choice.device = choice.pod->Devices()[0].id;
  }

  // The tenants of the cheapest device come last, so that the first answer clears that one.
  void Order(bool by_name) {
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
        need_->per_place.size(), {0, std::numeric_limits<double>::infinity()});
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

  // No answer pays less for the choices from this one on.
  [[nodiscard]] std::int64_t RoundState(const Choice& choice) const {
    constexpr double kRoundingRoom = 1 - 1e-9;
    double floor = 0;
    for (std::size_t i = 0; i < choice.rest.size(); ++i) {
      const absl::int128 lacking = choice.rest[i].first - space_.Slack(i, places_);
      if (lacking > 0)
        floor = std::max(floor, static_cast<double>(lacking) * choice.rest[i].second);
    }
    return static_cast<std::int64_t>(std::ceil(floor * kRoundingRoom));
  }

  // Whether it has nothing of what is short, were it and all later choices to stay.
  [[nodiscard]] bool IsBystander(const Choice& choice) const {
    for (std::size_t i = 0; i < choice.rest.size(); ++i) {
      if (choice.amounts[i] > 0 && choice.rest[i].first > space_.Slack(i, places_)) return false;
    }
    return !space_.has_devices();
  }

  void Descend(std::size_t at, std::int64_t price) {
    if (price >= best_) return;
    if (at == choices_.size()) {
      best_ = price;
      for (const Choice& choice : choices_) choice.item->goes = choice.goes;
      return;
    }
    Choice& choice = choices_[at];
    if (best_ != kNone && price + RoundState(choice) >= best_) return;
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
      if (space_.Holds(places_)) Descend(at + 1, price);
      Lift(*choice.item);
    }
    choice.goes = true;
    if (!IsBystander(choice)) Descend(at + 1, price + choice.item->price);
  }

  void Greedy(std::int64_t price) {
    const std::int64_t floor = price + RoundState(choices_.front());
    for (const Choice& choice : choices_) {
      PutBack(*choice.item);
      choice.item->goes = !space_.Holds(places_);
      if (!choice.item->goes) continue;
      Lift(*choice.item);
      price += choice.item->price;
    }
    for (const Choice& choice : choices_) {
      if (!choice.item->goes) Lift(*choice.item);
    }
    best_ = price;
    is_rough_ = is_rough_ || price > floor;
  }

  const RoomDemand* need_;
  Victims* victims_;

  NodeSpace space_;
  Bundles bundles_;
  std::int64_t allowance_ = kAllowance;
  std::int64_t work_ = 0;
  bool is_rough_ = false;

  // Of the node at hand.
  std::vector<Item> items_;
  std::vector<Link> pods_;
  std::vector<Choice> choices_;
  std::int64_t places_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t best_ = kNone;
};

}  // namespace gangfit::detail
