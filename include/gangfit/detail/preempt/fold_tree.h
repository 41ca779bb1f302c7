// A topology's tree with a bounded fan-out, so that tables over it are cheap to repair.
//
// The ceilings and prices of a domain combine those of its children. If it had thousands, a change
// to one node would cost as much as all of them. So, as in a segment tree, a wide domain's children
// are gathered in runs, and those in runs again. Each vertex is a "fold", and a change to one node
// makes only the folds above it stale: logarithmically many for each tier. Building the tree takes
// linear time.
#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/topology/domain_tree.h"

namespace gangfit::detail {

using FoldId = Id<struct FoldTag>;

// A domain, or a run of one domain's children. It has either nodes or children.
struct Fold {
  FoldId parent;
  Tier below = 0;  // the tier of the domains that it gathers
  bool is_domain = false;
  absl::Span<const Domain> nodes;
  std::vector<FoldId> children;
};

// The folds of one topology, children before their parents. It borrows the domain tree.
class FoldTree {
 public:
  // `splits_racks` adds the tier that RoomDemand describes.
  // REQUIRES: it is false if some node is in two fabrics.
  FoldTree(const State& state, TopologyId topology, bool splits_racks)
      : tree_(&state.trees()[topology]),
        devices_(splits_racks ? &state.devices() : nullptr),
        of_node_(state.nodes().size()) {
    Add(Domain::Root());
  }

  [[nodiscard]] std::size_t size() const { return folds_.size(); }
  [[nodiscard]] FoldId root() const { return FoldId(folds_.size() - 1); }
  // Returns the fold that has the node directly.
  [[nodiscard]] FoldId Around(Slot node) const { return of_node_[node]; }
  const Fold& operator[](FoldId id) const { return folds_[id]; }

 private:
  static constexpr std::size_t kMostNodes = 32;
  static constexpr std::size_t kMostChildren = 16;

  FoldId Gather(Fold fold) {
    const FoldId id(folds_.size());
    for (const Domain node : fold.nodes) of_node_[node.slot()] = id;
    for (const FoldId child : fold.children) folds_[child].parent = id;
    folds_.push_back(std::move(fold));
    return id;
  }

  FoldId Add(Domain domain) {
    const Tier below = tree_->TierOf(domain) + 1;
    const absl::Span<const Domain> children = tree_->Children(domain);
    const bool are_nodes = below == tree_->node_tier();
    if (are_nodes && devices_ == nullptr) return AddNodes(children, below);
    std::vector<FoldId> row;
    if (are_nodes) {
      for (std::vector<Domain>& nodes : ByFabric(children))
        row.push_back(AddNodes(split_racks_.emplace_back(std::move(nodes)), below + 1));
    } else {
      for (const Domain child : children) row.push_back(Add(child));
    }
    return AddFolds(std::move(row), below);
  }

  // Returns the nodes of each fabric, and those of none, in the order of their first nodes.
  [[nodiscard]] std::vector<std::vector<Domain>> ByFabric(absl::Span<const Domain> nodes) const {
    std::map<FabricId, std::size_t> positions;
    std::vector<std::vector<Domain>> groups;
    for (const Domain node : nodes) {
      const NodeDevices* const own = devices_->On(node.slot());
      const FabricId fabric = own == nullptr || own->fabrics.empty() ? FabricId() : own->fabrics[0];
      const auto [entry, is_new] = positions.try_emplace(fabric, groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(node);
    }
    return groups;
  }

  // Adds a domain whose children are these nodes.
  FoldId AddNodes(absl::Span<const Domain> nodes, Tier below) {
    if (nodes.size() <= kMostNodes)
      return Gather({.below = below, .is_domain = true, .nodes = nodes});
    std::vector<FoldId> row;
    for (std::size_t i = 0; i < nodes.size(); i += kMostNodes)
      row.push_back(Gather({.below = below, .nodes = nodes.subspan(i, kMostNodes)}));
    return AddFolds(std::move(row), below);
  }

  // Adds a domain over a row of folds.
  FoldId AddFolds(std::vector<FoldId> row, Tier below) {
    while (row.size() > kMostChildren) {
      const std::vector<FoldId> wide = std::exchange(row, {});
      for (std::size_t i = 0; i < wide.size(); i += kMostChildren) {
        const auto run = absl::MakeConstSpan(wide).subspan(i, kMostChildren);
        row.push_back(Gather({.below = below, .children = {run.begin(), run.end()}}));
      }
    }
    return Gather({.below = below, .is_domain = true, .children = std::move(row)});
  }

  const DomainTree* tree_;
  const DeviceRoom* devices_;                   // null unless racks are split
  std::list<std::vector<Domain>> split_racks_;  // the folds point into these
  IdVector<FoldId, Fold> folds_;
  IdVector<Slot, FoldId> of_node_;
};

// A table for each fold, made when it is asked for and dropped when a node under it changes.
template <class Entry>
class FoldTables {
 public:
  FoldTables(const FoldTree& folds, Victims& victims)
      : folds_(&folds), victims_(&victims), tables_(folds.size()), seen_(victims.Log().size()) {}

  // Catches up with the victims' log.
  void Follow() {
    const absl::Span<const Slot> log = victims_->Log();
    for (; seen_ < log.size(); ++seen_) {
      for (FoldId at = folds_->Around(log[seen_]); at.valid(); at = (*folds_)[at].parent)
        tables_[at].is_fresh = false;
    }
  }

  // Marks one fold's table as stale, but not those above it.
  void Drop(FoldId id) { tables_[id].is_fresh = false; }

  // Returns the fold's table. If it is stale, `fill(table)` is first called to write it again.
  template <class Fill>
  const std::vector<Entry>& Get(FoldId id, const Fill& fill) {
    Table& table = tables_[id];
    if (!std::exchange(table.is_fresh, true)) fill(table.entries);
    return table.entries;
  }

 private:
  struct Table {
    std::vector<Entry> entries;
    bool is_fresh = false;
  };

  const FoldTree* folds_;
  Victims* victims_;
  IdVector<FoldId, Table> tables_;
  std::size_t seen_;
};

}  // namespace gangfit::detail
