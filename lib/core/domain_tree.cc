#include "gangfit/detail/topology/domain_tree.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/hash/hash.h"

namespace gangfit::detail {

DomainTree::DomainTree(Topology topology)
    : topology_(std::move(topology)), unlabelled_(topology_.levels.size()) {
  for (const Level& level : topology_.levels) {
    if (level.key == kHostnameKey) break;
    ++node_tier_;
  }
  tier_sizes_.resize(node_tier_ + 1);
  tier_sizes_[0] = 1;
  inner_.emplace_back();
  inner_links_.emplace_back();
}

DomainTree::DomainTree(const DomainTree& other) = default;
DomainTree::DomainTree(DomainTree&& other) noexcept = default;
DomainTree::~DomainTree() = default;

std::optional<std::size_t> DomainTree::FindLevel(std::string_view name_or_key) const {
  for (std::size_t i = 0; i < topology_.levels.size(); ++i) {
    const Level& level = topology_.levels[i];
    if (level.name == name_or_key || level.key == name_or_key) return i;
  }
  return std::nullopt;
}

std::string DomainTree::Path(Domain inner) const {
  std::string path = inner_[inner.inner()].name.value;
  for (Domain at = Parent(inner); at.valid() && at != Domain::Root(); at = Parent(at)) {
    const Name& name = inner_[at.inner()].name;
    if (name.skipped == 0) path.insert(0, name.value + "/");
  }
  return path;
}

void DomainTree::Add(Slot slot, const LabelledNode& node) {
  Domain at = Domain::Root();
  for (Tier tier = 1; tier < node_tier_; ++tier) at = ChildNamed(at, NameAt(node, tier));
  if (node_links_.size() <= slot.index()) node_links_.resize(slot.index() + 1);
  Attach(Domain(slot), at);
  CountUnlabelled(node, 1);
}

void DomainTree::Remove(Slot slot, const LabelledNode& node) {
  CountUnlabelled(node, -1);
  for (Domain at = Detach(Domain(slot)); at != Domain::Root() && inner_[at.inner()].live == 0;) {
    const Domain empty = at;
    at = Detach(empty);
    by_name_.erase(std::pair(at, std::move(inner_[empty.inner()].name)));
    inner_[empty.inner()] = {};
    vacant_.push_back(empty);
  }
}

DomainTree::Name DomainTree::NameAt(const LabelledNode& node, Tier tier) const {
  for (Tier at = tier; at < node_tier_; ++at) {
    const std::string_view value = LevelValue(node, topology_.levels[at - 1].key);
    if (!value.empty()) return {at - tier, std::string(value)};
  }
  return {node_tier_ - tier, node.name};
}

void DomainTree::CountUnlabelled(const LabelledNode& node, std::int64_t step) {
  for (std::size_t level = 0; level < unlabelled_.size(); ++level) {
    if (LevelValue(node, topology_.levels[level].key).empty()) unlabelled_[level] += step;
  }
}

Domain DomainTree::ChildNamed(Domain parent, Name name) {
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

DomainTree::InnerDomain& DomainTree::MarkUnsettled(Domain domain) {
  InnerDomain& inner = inner_[domain.inner()];
  if (!std::exchange(inner.unsettled, true)) unsettled_.push_back(domain);
  return inner;
}

void DomainTree::Attach(Domain child, Domain parent) {
  InnerDomain& inner = MarkUnsettled(parent);
  LinkOf(child) = {parent, static_cast<std::uint32_t>(inner.children.size())};
  inner.children.push_back(child);
  ++tier_sizes_[inner.tier + 1];
  ++inner.live;
  ++inner.arrivals;
}

Domain DomainTree::Detach(Domain child) {
  const Link link = std::exchange(LinkOf(child), {});
  InnerDomain& inner = MarkUnsettled(link.parent);
  inner.children[link.position] = {};
  --tier_sizes_[inner.tier + 1];
  --inner.live;
  return link.parent;
}

std::size_t DomainTree::NameUnderHash::operator()(const NameUnder& key) const {
  return absl::HashOf(key.first, key.second.skipped, key.second.value);
}

}  // namespace gangfit::detail
