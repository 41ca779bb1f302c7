// Counts room by size, which is what tells a useful move from one that only shifts the problem.
//
// A place of size s is room for one pod that requests s of some resource. A node with f free has
// floor(f / s) of them, and a pod that requests d fills at least floor(d / s). So in the last state
// of any plan, the places of each size cover the pods that have moved. The same holds within any
// set of nodes, for the pods that can go nowhere else. For GPUs in powers of two and no other rule,
// those counts are enough as well.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/moves/movers.h"
#include "gangfit/detail/state/node_filter.h"

namespace gangfit::detail {

// The sizes that are worth counting for one set of movers, the scarcest first.
class PlaceSizes {
 public:
  PlaceSizes(const State& state, const Movers& movers) : state_(&state), movers_(&movers) {
    ListNodeSets();
    std::vector<std::pair<double, Size>> found;
    for (const Amount& amount : CommonRequests()) {
      for (const std::size_t set : SetsToCount()) {
        const Size size{amount, set};
        if (const auto [places, filled] = Totals(size); filled > 0)
          found.emplace_back(places / filled, size);
      }
    }
    StableSort(found, [](const auto& a, const auto& b) { return a.first < b.first; });
    for (std::size_t i = 0; i < std::min(found.size(), kMostSizes); ++i)
      sizes_.push_back(found[i].second);
    for (std::size_t i = 0; i < movers.pods().size(); ++i) {
      for (const Size& size : sizes_) filled_.push_back(Filled(size, MoverId(i)));
    }
  }

  [[nodiscard]] std::size_t size() const { return sizes_.size(); }
  [[nodiscard]] ResourceId ResourceOf(std::size_t size) const {
    return sizes_[size].amount.resource;
  }

  // Returns the places on a node that has `room` of the size's resource.
  [[nodiscard]] std::int64_t Places(std::size_t size, Slot node, absl::int128 room) const {
    return Places(sizes_[size], node, room);
  }

  // Returns the places that the pod fills if it moves.
  [[nodiscard]] std::int64_t FilledBy(std::size_t size, MoverId pod) const {
    return filled_[pod.index() * sizes_.size() + size];
  }

  // Returns the places that any pod fills, if it can go only to these nodes.
  [[nodiscard]] std::int64_t FilledBy(std::size_t size, const Amounts& demand,
                                      const std::vector<Slot>& nodes) const {
    const std::vector<bool>& has = sets_[sizes_[size].set].has;
    const auto is_counted = [&](Slot node) { return has[node.index()]; };
    return std::all_of(nodes.begin(), nodes.end(), is_counted) ? Filled(sizes_[size], demand) : 0;
  }

  // Returns the share of the nodes that the pod's labels and taints leave it.
  [[nodiscard]] double ShareOfNodes(MoverId pod) const {
    return static_cast<double>(sets_[set_of_[pod]].size) /
           static_cast<double>(movers_->nodes().size());
  }

 private:
  static constexpr std::size_t kMostSizes = 16;
  static constexpr std::size_t kMostSizesOfAResource = 6;
  static constexpr std::size_t kMostFilters = 32;
  static constexpr std::size_t kMostNarrowSets = 2;
  static constexpr std::int64_t kMostPlacesOnANode = 1 << 16;  // so that no sum overflows
  static constexpr std::size_t kAnywhere = 0;  // the set of the nodes that admit any mover

  struct Size {
    Amount amount;
    std::size_t set = kAnywhere;
  };

  // The nodes that a filter admits.
  struct NodeSet {
    NodeFilter filter;
    std::vector<bool> has;
    std::int64_t size = 0;
    std::int64_t pods = 0;
    std::vector<bool> is_within;  // by set
  };

  void ListNodeSets() {
    sets_.push_back({.has = std::vector<bool>(state_->nodes().size())});
    const Group* leaf = nullptr;
    std::size_t set = kAnywhere;
    for (const Mover& pod : movers_->pods()) {
      if (std::exchange(leaf, pod.leaf) != pod.leaf) set = SetOf(NodeFilter::Of(*leaf));
      set_of_.push_back(set);
      ++sets_[set].pods;
    }
    NodeSet& any = sets_[kAnywhere];
    for (const Slot node : movers_->nodes()) {
      const auto has = [&](const NodeSet& each) { return each.has[node.index()]; };
      any.has[node.index()] = any.pods > 0 || std::any_of(sets_.begin(), sets_.end(), has);
      any.size += any.has[node.index()] ? 1 : 0;
    }
    for (NodeSet& inner : sets_) {
      for (const NodeSet& outer : sets_)
        inner.is_within.push_back(
            std::equal(inner.has.begin(), inner.has.end(), outer.has.begin(), std::less_equal<>()));
    }
  }

  // Past the limit on filters, a pod counts as if it could go anywhere.
  std::size_t SetOf(NodeFilter filter) {
    for (std::size_t i = 1; i < sets_.size(); ++i) {
      if (sets_[i].filter == filter) return i;
    }
    if (sets_.size() > kMostFilters) return kAnywhere;
    NodeSet set{std::move(filter), std::vector<bool>(state_->nodes().size())};
    for (const Slot node : movers_->nodes()) {
      set.has[node.index()] = !RejectionOf(set.filter, *state_->nodes()[node]);
      set.size += set.has[node.index()] ? 1 : 0;
    }
    sets_.push_back(std::move(set));
    return sets_.size() - 1;
  }

  // Returns the set of all nodes, and the narrower ones that the most pods have.
  [[nodiscard]] std::vector<std::size_t> SetsToCount() const {
    std::vector<std::size_t> counted{kAnywhere};
    const auto has_more = [&](std::size_t a, std::size_t b) {
      return sets_[a].pods > sets_[b].pods;
    };
    for (const std::size_t set : SortedPositions(sets_.size(), has_more)) {
      const auto is_same = [&](std::size_t other) { return sets_[other].has == sets_[set].has; };
      if (counted.size() <= kMostNarrowSets &&
          std::none_of(counted.begin(), counted.end(), is_same))
        counted.push_back(set);
    }
    return counted;
  }

  // Returns the amounts of each resource that the most pods request.
  [[nodiscard]] std::vector<Amount> CommonRequests() const {
    const ResourceNames& names = *state_->resources();
    IdVector<ResourceId, std::map<std::int64_t, std::int64_t>> pods(names.size());
    for (const Mover& pod : movers_->pods()) {
      for (const Amount& amount : pod.demand) ++pods[amount.resource][amount.value];
    }
    const auto by_name = [&](std::size_t a, std::size_t b) {
      return names.Name(ResourceId(a)) < names.Name(ResourceId(b));
    };
    std::vector<Amount> amounts;
    for (const std::size_t index : SortedPositions(names.size(), by_name)) {
      const ResourceId resource(index);
      const auto& by_value = pods[resource];
      if (resource == kPods || by_value.empty()) continue;
      std::int64_t most = 0;
      for (const NodePtr& node : state_->nodes())
        most = std::max(most, node ? AmountOf(node->allocatable, resource) : 0);
      std::vector<std::pair<std::int64_t, std::int64_t>> values(
          by_value.upper_bound(most / kMostPlacesOnANode), by_value.end());
      StableSort(values, [](const auto& a, const auto& b) { return a.second > b.second; });
      for (std::size_t i = 0; i < std::min(values.size(), kMostSizesOfAResource); ++i)
        amounts.push_back({resource, values[i].first});
    }
    return amounts;
  }

  [[nodiscard]] std::int64_t Places(const Size& size, Slot node, absl::int128 room) const {
    if (room < size.amount.value || !sets_[size.set].has[node.index()]) return 0;
    return static_cast<std::int64_t>(room) / size.amount.value;
  }

  static std::int32_t Filled(const Size& size, const Amounts& demand) {
    const std::int64_t places = AmountOf(demand, size.amount.resource) / size.amount.value;
    return static_cast<std::int32_t>(std::min(places, kMostPlacesOnANode));
  }

  [[nodiscard]] std::int32_t Filled(const Size& size, MoverId pod) const {
    return sets_[set_of_[pod]].is_within[size.set] ? Filled(size, (*movers_)[pod].demand) : 0;
  }

  // Returns the places that are free, and those that all movers would fill.
  [[nodiscard]] std::pair<double, double> Totals(const Size& size) const {
    std::int64_t places = 0;
    std::int64_t filled = 0;
    for (const Slot node : movers_->nodes()) {
      places += Places(size, node, state_->free().Net(node, size.amount.resource));
      for (const MoverId pod : movers_->On(node)) filled += Filled(size, pod);
    }
    return {static_cast<double>(places), static_cast<double>(filled)};
  }

  const State* state_;
  const Movers* movers_;
  std::vector<NodeSet> sets_;
  IdVector<MoverId, std::size_t> set_of_;
  std::vector<Size> sizes_;
  std::vector<std::int32_t> filled_;  // a row for each mover
};

}  // namespace gangfit::detail
