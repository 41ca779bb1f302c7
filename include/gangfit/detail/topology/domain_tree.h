// The domains of one topology, as a tree in which every node lies at the same depth.
//
// Tier t holds the domains of level t - 1. The hostname level, and any below it, share the last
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

#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/topology/domain.h"
#include "gangfit/detail/topology/labelled_node.h"
#include "gangfit/model.h"

namespace gangfit::detail {

class DomainTree {
 public:
  explicit DomainTree(Topology topology)
      : topology_(std::move(topology)), unlabelled_(topology_.levels.size()) {
    for (const Level& level : topology_.levels) {
      if (level.key == kHostnameKey) break;
      ++node_tier_;
    }
    inner_.emplace_back();
    inner_links_.emplace_back();
  }

  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] Tier node_tier() const { return node_tier_; }
  [[nodiscard]] Tier TierOfLevel(std::size_t level) const {
    return std::min(level + 1, node_tier_);
  }
  [[nodiscard]] bool AllLabelled(std::size_t level) const { return unlabelled_[level] == 0; }

  [[nodiscard]] std::optional<std::size_t> FindLevel(std::string_view name_or_key) const {
    for (std::size_t i = 0; i < topology_.levels.size(); ++i) {
      const Level& level = topology_.levels[i];
      if (level.name == name_or_key || level.key == name_or_key) return i;
    }
    return std::nullopt;
  }

  // Every Domain::inner() is below this.
  [[nodiscard]] std::size_t inner_size() const { return inner_.size(); }
  [[nodiscard]] Tier TierOf(Domain domain) const {
    return domain.is_node() ? node_tier_ : inner_[domain.inner()].tier;
  }
  // Not valid for the root.
  [[nodiscard]] Domain Parent(Domain domain) const { return LinkOf(domain).parent; }
  // By name. Only the root can be empty.
  [[nodiscard]] absl::Span<const Domain> Children(Domain inner) const {
    return inner_[inner.inner()].children;
  }

  // The domain of `tier` around `domain`, or `domain` itself if it is no narrower.
  [[nodiscard]] Domain Ancestor(Domain domain, Tier tier) const {
    for (Tier at = TierOf(domain); at > tier; --at) domain = Parent(domain);
    return domain;
  }
  [[nodiscard]] bool Contains(Domain outer, Domain inner) const {
    return Ancestor(inner, TierOf(outer)) == outer;
  }

  // Tree order, for two domains of one tier.
  [[nodiscard]] bool Before(Domain a, Domain b) const {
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

  // The label path of an inner domain, as in "b0/r1".
  [[nodiscard]] std::string Path(Domain inner) const {
    std::string path = inner_[inner.inner()].name.value;
    for (Domain at = Parent(inner); at.valid() && at != Domain::Root(); at = Parent(at)) {
      const Name& name = inner_[at.inner()].name;
      if (name.skipped == 0) path.insert(0, name.value + "/");
    }
    return path;
  }

  // After Add and Remove, call Settle before anything that depends on order or on Children.
  void Add(Slot slot, const LabelledNode& node) {
    Domain at = Domain::Root();
    for (Tier tier = 1; tier < node_tier_; ++tier) at = ChildNamed(at, NameAt(node, tier));
    if (node_links_.size() <= slot.index()) node_links_.resize(slot.index() + 1);
    Attach(Domain(slot), at);
    CountUnlabelled(node, 1);
  }

  void Remove(Slot slot, const LabelledNode& node) {
    CountUnlabelled(node, -1);
    for (Domain at = Detach(Domain(slot)); at != Domain::Root() && inner_[at.inner()].live == 0;) {
      const Domain empty = at;
      at = Detach(empty);
      by_name_.erase(std::pair(at, std::move(inner_[empty.inner()].name)));
      inner_[empty.inner()] = {};
      vacant_.push_back(empty);
    }
  }

  template <class NodePointer>
  void Settle(const IdVector<Slot, NodePointer>& nodes) {
    const auto by_name = [&](Domain a, Domain b) {
      if (a.is_node()) return nodes[a.slot()]->name < nodes[b.slot()]->name;
      return inner_[a.inner()].name < inner_[b.inner()].name;
    };
    for (const Domain domain : unsettled_) SortChildren(inner_[domain.inner()], by_name);
    unsettled_.clear();
  }

 private:
  struct Name {
    std::size_t skipped = 0;  // levels without a label, before the one that gave the value
    std::string value;

    bool operator==(const Name&) const = default;
    bool operator<(const Name& other) const {
      return std::tie(skipped, value) < std::tie(other.skipped, other.value);
    }
    template <class Hash>
    friend Hash AbslHashValue(Hash hash, const Name& name) {
      return Hash::combine(std::move(hash), name.skipped, name.value);
    }
  };

  struct Link {
    Domain parent;
    std::uint32_t position = 0;  // among the parent's children
  };

  struct InnerDomain {
    Tier tier = 0;
    std::vector<Domain> children;  // until settled, with holes and with arrivals at the end
    std::size_t live = 0;
    std::size_t arrivals = 0;
    bool unsettled = false;
    Name name;
  };

  [[nodiscard]] const Link& LinkOf(Domain domain) const {
    return domain.is_node() ? node_links_[domain.slot()] : inner_links_[domain.inner()];
  }
  Link& LinkOf(Domain domain) {
    return domain.is_node() ? node_links_[domain.slot()] : inner_links_[domain.inner()];
  }

  [[nodiscard]] Name NameAt(const LabelledNode& node, Tier tier) const {
    for (Tier at = tier; at < node_tier_; ++at) {
      const std::string_view value = LevelValue(node, topology_.levels[at - 1].key);
      if (!value.empty()) return {at - tier, std::string(value)};
    }
    return {node_tier_ - tier, node.name};
  }

  void CountUnlabelled(const LabelledNode& node, std::int64_t step) {
    for (std::size_t level = 0; level < unlabelled_.size(); ++level) {
      if (LevelValue(node, topology_.levels[level].key).empty()) unlabelled_[level] += step;
    }
  }

  Domain ChildNamed(Domain parent, Name name) {
    const auto [entry, added] = by_name_.try_emplace(std::pair(parent, std::move(name)));
    if (!added) return entry->second;
    if (vacant_.empty()) {
      vacant_.push_back(Domain::Inner(inner_.size()));
      inner_.emplace_back();
      inner_links_.emplace_back();
    }
    const Domain child = entry->second = vacant_.back();
    vacant_.pop_back();
    inner_[child.inner()].tier = TierOf(parent) + 1;
    inner_[child.inner()].name = entry->first.second;
    Attach(child, parent);
    return child;
  }

  InnerDomain& Unsettle(Domain domain) {
    InnerDomain& inner = inner_[domain.inner()];
    if (!std::exchange(inner.unsettled, true)) unsettled_.push_back(domain);
    return inner;
  }

  void Attach(Domain child, Domain parent) {
    InnerDomain& inner = Unsettle(parent);
    LinkOf(child) = {parent, static_cast<std::uint32_t>(inner.children.size())};
    inner.children.push_back(child);
    ++inner.live;
    ++inner.arrivals;
  }

  // Returns the former parent.
  Domain Detach(Domain child) {
    const Link link = std::exchange(LinkOf(child), {});
    InnerDomain& inner = Unsettle(link.parent);
    inner.children[link.position] = {};
    --inner.live;
    return link.parent;
  }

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
  std::vector<std::int64_t> unlabelled_;  // nodes, by level
  IdVector<Slot, Link> node_links_;
  std::vector<Link> inner_links_;
  std::vector<InnerDomain> inner_;
  using NameUnder = std::pair<Domain, Name>;  // a parent, and a name among its children
  std::unordered_map<NameUnder, Domain, absl::Hash<NameUnder>> by_name_;
  std::vector<Domain> vacant_;
  std::vector<Domain> unsettled_;
};

using Forest = IdVector<TopologyId, DomainTree>;

}  // namespace gangfit::detail
