// Ranks the nodes of one state by what a pod would cost their devices of one resource.
//
// Problem: a pod with shares should go where it wastes the least of what future pods could use.
//
// Method: the future is a mix of requests, which is the host's or else the census of running pods.
// NodeValue gives each node's worth to that mix, and a pod's loss is the fall in worth once
// SliceChooser has added it. Losses are weighted by a price for each family of devices, which rises
// as the models that some requests insist on become scarce.
//
// Cost: O(devices) for each node that changed. A new mix costs a pass over all nodes.
//
// All that it keeps is a function of the state, so a dump gives the same ranks.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/devices/sharing/slice_chooser.h"
#include "gangfit/detail/fit/appraiser.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

class MixAppraiser final : public Appraiser {
 public:
  MixAppraiser(const State& state, ResourceId resource) : state_(&state), resource_(resource) {}

  void Follow() override {
    const Room& room = state_->free();
    const bool is_new_mix = FollowMix();
    if (!is_new_mix && revision_ == room.revision()) return;
    cpu_ = state_->resources()->Find("cpu");
    memory_ = state_->resources()->Find("memory");
    nodes_.resize(room.slots());
    prices_.resize(room.slots());
    if (const auto changed = room.ChangedSince(revision_); changed && !is_new_mix) {
      for (const Slot slot : *changed) Appraise(slot);
    } else {
      for (std::size_t i = 0; i < room.slots(); ++i) Appraise(Slot(i));
    }
    revision_ = room.revision();
    SetPrices();
  }

  [[nodiscard]] NodeSharePolicy PolicyOn(Slot slot, DeviceLoads& cards, SharePolicy policy,
                                         const Amounts& demand) const override {
    const Family* const family = nodes_[slot].family;
    const auto left = [&](ResourceId id) {
      return state_->free().At(slot, id) - (id.valid() ? AmountOf(demand, id) : 0);
    };
    return {&cards,     resource_,
            policy,     family != nullptr && !mix_.empty() ? &family->value : nullptr,
            left(cpu_), left(memory_)};
  }

  [[nodiscard]] double Loss(Slot slot, SharePolicy policy, const Amounts& demand,
                            const Claims& claims) const override {
    GANGFIT_ASSERT(HasDevices(slot));
    DeviceLoads cards(*state_->devices().On(slot), false);
    SliceChooser chooser(PolicyOn(slot, cards, policy, demand));
    bool is_added = true;
    for (const Claim& claim : claims) {
      Grants grants;
      if (claim.resource == resource_) is_added = chooser.Add(claim, grants);
    }
    if (policy == SharePolicy::kSpread) return 1 - chooser.FreeFraction();
    if (policy == SharePolicy::kBinpack || mix_.empty()) return chooser.FreeFraction();
    return nodes_[slot].worth - (is_added ? chooser.Worth() : 0);
  }

 private:
  // Devices that are alike for shares. A node belongs to the family of its first device.
  struct Family {
    NodeValue value;
    // For each entry of `lists_`: the demand that has those lists, and whether this model passes
    // them. The demand is 0 if it does not.
    std::vector<double> demand_by_list;
    std::vector<bool> passes;
    std::int64_t left = 0;  // thousandths, on all its nodes
    double price = 1;
  };

  // One node as it is now.
  struct Appraisal {
    Family* family = nullptr;  // null if it has no device
    std::int64_t left = 0;
    double worth = 0;
  };

  // A share's allowed and denied models.
  using ModelLists = std::pair<std::vector<std::string>, std::vector<std::string>>;

  // Takes up the current mix. If that is a new one, it forgets every node and returns true.
  bool FollowMix() {
    const RequestCensus& census = state_->devices().census();
    if (setup_ == state_->sharing() && (has_hosts_mix_ || census_revision_ == census.revision()))
      return false;
    setup_ = state_->sharing();
    census_revision_ = census.revision();
    std::vector<MixEntry> mix = setup_->mix;
    std::erase_if(mix, [&](const MixEntry& entry) {
      return entry.share.resource != state_->resources()->Name(resource_);
    });
    has_hosts_mix_ = !mix.empty();
    if (mix.empty()) mix = census.Mix(resource_, *state_->resources());
    if (mix == mix_ && mix_version_ > 0) return false;
    mix_ = std::move(mix);
    lists_.clear();
    for (std::size_t i = 0; i < mix_.size(); ++i) {
      const Share& share = mix_[i].share;
      if (!share.models.empty() || !share.deny_models.empty())
        lists_[{share.models, share.deny_models}].push_back(i);
    }
    nodes_ = {};
    families_.clear();
    ++mix_version_;
    return true;
  }

  Family& FamilyOf(const Device& device, const DeviceKind& kind) {
    const auto key =
        std::tie(device.model, device.memory, device.slots, device.partitions, device.templates);
    if (const auto found = families_.find(key); found != families_.end()) return found->second;
    Family& family = families_.emplace(key, Family{NodeValue(mix_, device, kind)}).first->second;
    for (const auto& [lists, entries] : lists_) {
      family.passes.push_back(PassesLists(device.model, lists.first, lists.second));
      double demand = 0;
      for (const std::size_t entry : entries) demand += family.value.Demand(entry);
      family.demand_by_list.push_back(family.passes.back() ? demand : 0);
    }
    return family;
  }

  // Computes the node's appraisal again, and updates its family's total.
  void Appraise(Slot slot) {
    Appraisal& node = nodes_[slot];
    if (node.family != nullptr) node.family->left -= node.left;
    node = {};
    prices_[slot] = nullptr;
    const NodeDevices* const devices = state_->devices().On(slot);
    if (devices == nullptr) return;
    for (const DevicePool& pool : devices->list->pools()) {
      if (pool.resource != resource_) continue;
      const std::size_t first = pool.devices.front();
      node.family = &FamilyOf(devices->list->devices()[first], devices->list->KindOf(first));
      prices_[slot] = &node.family->price;
      DeviceLoads cards(*devices, false);
      const SliceChooser current(PolicyOn(slot, cards, SharePolicy::kLeastFragmentation, {}));
      node.left = current.left();
      node.worth = current.Worth();
      node.family->left += node.left;
      return;
    }
  }

  // Computes each family's price. Prices move in steps, since each change makes every shape sort
  // its nodes again.
  void SetPrices() {
    constexpr double kStepsPerUnit = 64;
    if (lists_.empty()) return;
    std::int64_t all = 0;
    std::vector<std::int64_t> allowed(lists_.size());
    for (const auto& [key, family] : families_) {
      all += family.left;
      for (std::size_t i = 0; i < allowed.size(); ++i)
        allowed[i] += family.passes[i] ? family.left : 0;
    }
    for (auto& [key, family] : families_) {
      double price = 1;
      for (std::size_t i = 0; i < allowed.size(); ++i) {
        if (allowed[i] > 0)
          price +=
              family.demand_by_list[i] * static_cast<double>(all) / static_cast<double>(allowed[i]);
      }
      price = std::round(price * kStepsPerUnit) / kStepsPerUnit;
      if (std::exchange(family.price, price) != price) ++price_version_;
    }
  }

  const State* state_;
  ResourceId resource_;
  ResourceId cpu_;
  ResourceId memory_;

  SetupPtr setup_;
  bool has_hosts_mix_ = false;
  std::uint64_t census_revision_ = 0;
  std::vector<MixEntry> mix_;
  std::map<ModelLists, std::vector<std::size_t>> lists_;  // the mix entries that have each

  std::map<std::tuple<std::string, std::int64_t, std::int32_t, std::string, std::string>, Family,
           std::less<>>
      families_;
  IdVector<Slot, Appraisal> nodes_;
  std::uint64_t revision_ = 0;
};

}  // namespace gangfit::detail
