// A topology's tree with its wide domains cut into groups, so that a table over it is cheap to
// repair.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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

class FoldTree {
 public:
  FoldTree(const DomainTree& tree, std::size_t slots) : tree_(&tree), of_node_(slots) {
    Add(Domain::Root());
  }

  [[nodiscard]] const DomainTree& tree() const { return *tree_; }
  [[nodiscard]] std::size_t size() const { return folds_.size(); }
  [[nodiscard]] FoldId root() const { return FoldId(folds_.size() - 1); }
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
    if (are_nodes && children.size() <= kMostNodes)
      return Gather({.below = below, .is_domain = true, .nodes = children});
    std::vector<FoldId> row;
    for (std::size_t i = 0; i < children.size(); i += are_nodes ? kMostNodes : 1) {
      row.push_back(are_nodes ? Gather({.below = below, .nodes = children.subspan(i, kMostNodes)})
                              : Add(children[i]));
    }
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

  void Drop(FoldId id) { tables_[id].is_fresh = false; }

  // `fill` is given the table to write again if it is stale.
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
