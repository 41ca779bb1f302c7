// The domains of one topology, as a tree in which every node lies at the same depth.
//
// Tier t has the domains of level t - 1. The hostname level, and any below it, share the last
// tier: the nodes. A node that lacks a label gets a domain at that tier all the same, named by the
// next label that it has, or by itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/topology/domain.h"
#include "gangfit/detail/topology/labelled_node.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Children are kept in name order, so that a walk does not depend on the order in which nodes
// arrived. Add and Remove cost by the depth of the tree, and leave the sorting to Settle.
class DomainTree {
 public:
  explicit DomainTree(Topology topology);
  DomainTree(const DomainTree& other);
  DomainTree(DomainTree&& other) noexcept;
  DomainTree& operator=(const DomainTree&) = delete;
  DomainTree& operator=(DomainTree&&) = delete;
  ~DomainTree();

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] Tier node_tier() const { return node_tier_; }
  [[nodiscard]] Tier TierOfLevel(std::size_t level) const {
    return std::min(level + 1, node_tier_);
  }
  // Returns whether every node has a value for the level's key.
  [[nodiscard]] bool AllLabelled(std::size_t level) const { return unlabelled_[level] == 0; }

  // Returns the index of the level with this name or label key, if there is one.
  [[nodiscard]] std::optional<std::size_t> FindLevel(std::string_view name_or_key) const;

  // Every Domain::inner() is below this.
  [[nodiscard]] std::size_t inner_size() const { return inner_.size(); }
  // Returns how many domains the tier has.
  [[nodiscard]] std::size_t DomainsIn(Tier tier) const { return tier_sizes_[tier]; }
  [[nodiscard]] Tier TierOf(Domain domain) const {
    return domain.is_node() ? node_tier_ : inner_[domain.inner()].tier;
  }
  // Returns the domain's parent, which is not valid for the root.
  [[nodiscard]] Domain Parent(Domain domain) const { return LinkOf(domain).parent; }
  // Returns the children in name order. Only the root can have none.
  // REQUIRES: the tree is settled.
  [[nodiscard]] absl::Span<const Domain> Children(Domain inner) const {
    GANGFIT_ASSERT(!inner_[inner.inner()].unsettled);
    return inner_[inner.inner()].children;
  }

  // Returns the domain of `tier` around `domain`, or `domain` itself if it is no narrower.
  [[nodiscard]] Domain Ancestor(Domain domain, Tier tier) const {
    for (Tier at = TierOf(domain); at > tier; --at) domain = Parent(domain);
    return domain;
  }
  [[nodiscard]] bool Contains(Domain outer, Domain inner) const {
    return Ancestor(inner, TierOf(outer)) == outer;
  }

  // Returns whether a walk of the tree reaches `a` before `b`.
  // REQUIRES: they are of one tier.
  [[nodiscard]] bool Before(Domain a, Domain b) const {
    GANGFIT_ASSERT(TierOf(a) == TierOf(b));
    while (Parent(a) != Parent(b)) {
      a = Parent(a);
      b = Parent(b);
    }
    return LinkOf(a).position < LinkOf(b).position;
  }

  // Calls `visit` on each domain of `tier` that overlaps `scope`, in tree order, until it returns
  // false; then so does this. Domains for which `enter` is false are skipped with all below them.
  template <class Enter, class Visit>
  bool ForEach(Domain scope, Tier tier, const Enter& enter, const Visit& visit) const {
    if (TierOf(scope) >= tier) return !enter(scope) || visit(Ancestor(scope, tier));
    const bool last = TierOf(scope) + 1 == tier;
    for (const Domain child : Children(scope)) {
      if (enter(child) && !(last ? visit(child) : ForEach(child, tier, enter, visit))) return false;
    }
    return true;
  }

  // Returns the label path of an inner domain, as in "b0/r1".
  [[nodiscard]] std::string Path(Domain inner) const;

  // Puts a node into the domains that its labels name, and creates those that are new. This
  // unsettles the tree.
  void Add(Slot slot, const LabelledNode& node);

  // Takes out a node that was added with these labels, and any domain that this empties. This
  // unsettles the tree.
  void Remove(Slot slot, const LabelledNode& node);

  // Sorts the children of the domains that Add and Remove have changed. Takes time by the number of
  // those children.
  template <class NodePointer>
  void Settle(const IdVector<Slot, NodePointer>& nodes) {
    const auto by_name = [&](Domain a, Domain b) {
      if (a.is_node()) return nodes[a.slot()]->name < nodes[b.slot()]->name;
      return inner_[a.inner()].name < inner_[b.inner()].name;
    };
    for (const Domain domain : unsettled_) SortChildren(inner_[domain.inner()], by_name);
    unsettled_.clear();
  }

  // Aborts unless the tree is settled and has exactly the nodes that are not null, each in the
  // domains that its labels name. Defined only with GANGFIT_CHECKS.
  void CheckInvariants(const IdVector<Slot, const LabelledNode*>& nodes) const;

 private:
  // What tells an inner domain from its siblings.
  struct Name {
    std::size_t skipped = 0;  // levels without a label, before the one that gave the value
    std::string value;

    bool operator==(const Name&) const = default;
    bool operator<(const Name& other) const {
      return std::tie(skipped, value) < std::tie(other.skipped, other.value);
    }
  };

  using NameUnder = std::pair<Domain, Name>;  // a parent, and a name among its children
  struct NameUnderHash {
    std::size_t operator()(const NameUnder& key) const;
  };

  // Where a domain hangs in the tree.
  struct Link {
    Domain parent;
    std::uint32_t position = 0;  // among the parent's children
  };

  struct InnerDomain {
    Tier tier = 0;
    std::vector<Domain> children;  // until settled, with holes and with arrivals at the end
    std::size_t live = 0;          // children, not counting holes
    std::size_t arrivals = 0;      // children added since it was last settled
    bool unsettled = false;
    Name name;
  };

  [[nodiscard]] const Link& LinkOf(Domain domain) const {
    return domain.is_node() ? node_links_[domain.slot()] : inner_links_[domain.inner()];
  }
  Link& LinkOf(Domain domain) {
    return domain.is_node() ? node_links_[domain.slot()] : inner_links_[domain.inner()];
  }

  // Returns the name of the node's domain at `tier`.
  [[nodiscard]] Name NameAt(const LabelledNode& node, Tier tier) const;

  void CountUnlabelled(const LabelledNode& node, std::int64_t step);

  // Returns the parent's child of that name, which is created if need be.
  Domain ChildNamed(Domain parent, Name name);

  InnerDomain& MarkUnsettled(Domain domain);

  void Attach(Domain child, Domain parent);

  // Takes a domain out of its parent, and returns that parent.
  Domain Detach(Domain child);

  // The part of CheckInvariants that reads labels. Returns the number of nodes.
  [[nodiscard]] std::size_t CheckLabels(const IdVector<Slot, const LabelledNode*>& nodes) const;

  template <class Less>
  void SortChildren(InnerDomain& inner, const Less& less) {
    constexpr std::size_t kFewArrivals = 8;
    std::vector<Domain>& children = inner.children;
    std::erase(children, Domain());
    if (inner.arrivals > kFewArrivals) {
      std::sort(children.begin(), children.end(), less);
    } else {
      const auto tail = static_cast<std::ptrdiff_t>(std::min(inner.arrivals, children.size()));
      for (auto next = children.end() - tail; next != children.end(); ++next) {
        std::rotate(std::upper_bound(children.begin(), next, *next, less), next, next + 1);
      }
    }
    for (std::uint32_t i = 0; i < children.size(); ++i) LinkOf(children[i]).position = i;
    inner.arrivals = 0;
    inner.unsettled = false;
  }

  Topology topology_;
  Tier node_tier_ = 1;
  std::vector<std::int64_t> unlabelled_;  // by level: how many nodes lack its label
  std::vector<std::size_t> tier_sizes_;
  IdVector<Slot, Link> node_links_;
  std::vector<Link> inner_links_;
  std::vector<InnerDomain> inner_;
  std::unordered_map<NameUnder, Domain, NameUnderHash> by_name_;
  std::vector<Domain> vacant_;  // inner domains that are free to be used again
  std::vector<Domain> unsettled_;
};

// A cluster's trees, one for each topology.
using DomainTrees = IdVector<TopologyId, DomainTree>;

}  // namespace gangfit::detail
