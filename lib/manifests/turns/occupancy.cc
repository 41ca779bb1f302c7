#include "lib/manifests/turns/occupancy.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace gangfit::manifests {

Occupancy::Occupancy(const std::vector<Node>& nodes, const std::vector<Pod>& pods,
                     const Surroundings& around)
    : nodes_(&nodes), around_(&around) {
  for (std::size_t i = 0; i < nodes.size(); ++i) node_positions_.emplace(nodes[i].name, i);
  std::unordered_map<std::size_t, std::vector<Tally*>> bans_of;  // by pod
  for (const auto& [content, ban] : around.bans) {
    Tally& tally = BanOf(ban.term.selector, ban.term.key);
    for (const std::size_t pod : ban.pods) bans_of[pod].push_back(&tally);
  }
  for (std::size_t i = 0; i < pods.size(); ++i) {
    const auto node = node_positions_.find(pods[i].node);
    if (around.LabelsOf(i) == nullptr || pods[i].state == PodState::kDone ||
        node == node_positions_.end())
      continue;
    const auto bans = bans_of.find(i);
    Add(KindOf(around.LabelsOf(i)), {node->second, &pods[i]},
        bans != bans_of.end() ? bans->second : std::vector<Tally*>());
  }
}

std::optional<OccupantId> Occupancy::FindPod(const std::string& name) {
  if (by_name_.empty()) {
    for (OccupantId id = 0; id < entries_.size() && (*this)[id].pod != nullptr; ++id)
      by_name_.emplace((*this)[id].pod->name, id);
  }
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

const NodeRules& Occupancy::node_rules() {
  return node_rules_ ? *node_rules_ : node_rules_.emplace(*nodes_);
}

const LabelDomains& Occupancy::DomainsOf(const std::string& key) {
  const auto [entry, added] = domains_.try_emplace(key, LabelDomains{key});
  LabelDomains& domains = entry->second;
  if (!added) return domains;
  std::unordered_map<std::string_view, std::size_t> numbers;
  for (const Node& node : *nodes_) {
    const auto label = node.labels.find(key);
    if (key != kHostnameKey && label == node.labels.end()) {
      domains.of_node.push_back(LabelDomains::kNone);
    } else {
      const std::string& value = key == kHostnameKey ? node.name : label->second;
      domains.of_node.push_back(numbers.try_emplace(value, numbers.size()).first->second);
    }
  }
  domains.count = numbers.size();
  return domains;
}

Tally& Occupancy::Counting(std::vector<PodSelector> selectors, const std::string& key,
                           const std::vector<bool>* eligible) {
  std::string content = eligible != nullptr ? std::to_string(node_sets_.at(*eligible)) : "";
  for (const PodSelector& selector : selectors) content += " " + selector.Text();
  const auto [entry, added] = tallies_.try_emplace(key + " " + content);
  Tally& tally = entry->second;
  if (!added) return tally;
  tally = {&DomainsOf(key), std::move(selectors), eligible};
  tally.counts.resize(tally.domains->count);
  const PodSelector& first = tally.selectors.front();
  for (const auto& [name_space, kinds] : kinds_by_namespace_) {
    if (!first.namespace_selector &&
        std::count(first.namespaces.begin(), first.namespaces.end(), name_space) == 0)
      continue;
    for (Kind* kind : kinds) {
      if (!Selects(tally, *kind->labels)) continue;
      kind->tallies.push_back(&tally);
      tally.occupants.insert(tally.occupants.end(), kind->occupants.begin(), kind->occupants.end());
    }
  }
  std::sort(tally.occupants.begin(), tally.occupants.end());
  for (const OccupantId id : tally.occupants)
    Count((*this)[id], (*this)[id].is_present ? 1 : 0, tally);
  return tally;
}

Tally& Occupancy::BanOf(const PodSelector& selector, const std::string& key) {
  const auto [entry, added] = bans_.try_emplace(key + " " + selector.Text());
  if (added) {
    entry->second = {&DomainsOf(key), {selector}};
    entry->second.counts.resize(entry->second.domains->count);
  }
  return entry->second;
}

OccupantId Occupancy::Add(const PodLabels& labels, std::size_t node,
                          const std::vector<Tally*>& bans) {
  return Add(KindOf(&*new_labels_.insert(labels).first), {node}, bans);
}

OccupantId Occupancy::Add(Kind& kind, const Occupant& occupant, const std::vector<Tally*>& bans) {
  const OccupantId id = entries_.size();
  entries_.push_back({occupant, &kind, bans});
  kind.occupants.push_back(id);
  for (Tally* tally : kind.tallies) tally->occupants.push_back(id);
  for (Tally* tally : bans) tally->occupants.push_back(id);
  SetPresent(id, true);
  return id;
}

void Occupancy::SetPresent(OccupantId id, bool is_present) {
  Entry& entry = entries_[id];
  if (std::exchange(entry.occupant.is_present, is_present) == is_present) return;
  for (Tally* tally : entry.kind->tallies) Count(entry.occupant, is_present ? 1 : -1, *tally);
  for (Tally* tally : entry.bans) Count(entry.occupant, is_present ? 1 : -1, *tally);
}

void Occupancy::Move(OccupantId id, const Pod& pod) {
  SetPresent(id, false);
  entries_[id].occupant = {NodeNamed(pod.node), &pod};
  SetPresent(id, true);
}

// Every list of occupants is sorted, so the newest is the last of each that has it.
void Occupancy::UndoTo(std::size_t mark) {
  for (; entries_.size() > mark; entries_.pop_back()) {
    SetPresent(entries_.size() - 1, false);
    const Entry& entry = entries_.back();
    entry.kind->occupants.pop_back();
    for (Tally* tally : entry.kind->tallies) tally->occupants.pop_back();
    for (Tally* tally : entry.bans) tally->occupants.pop_back();
  }
}

bool Occupancy::Selects(const Tally& tally, const PodLabels& labels) const {
  return std::all_of(
      tally.selectors.begin(), tally.selectors.end(),
      [&](const PodSelector& selector) { return selector.Matches(labels, around_->namespaces); });
}

Occupancy::Kind& Occupancy::KindOf(const PodLabels* labels) {
  const auto [entry, added] = kinds_.try_emplace(labels, Kind{labels});
  Kind& kind = entry->second;
  if (!added) return kind;
  kinds_by_namespace_[labels->Text(kNamespaceKey)].push_back(&kind);
  for (auto& [content, tally] : tallies_) {
    if (Selects(tally, *labels)) kind.tallies.push_back(&tally);
  }
  return kind;
}

void Occupancy::Count(const Occupant& occupant, std::int64_t step, Tally& tally) {
  const std::size_t domain = tally.domains->of_node[occupant.node];
  if (domain == LabelDomains::kNone) return;
  const bool is_terminating =
      occupant.pod != nullptr && occupant.pod->state == PodState::kReleasing;
  if (tally.eligible != nullptr && (is_terminating || !(*tally.eligible)[occupant.node])) return;
  tally.counts[domain] += step;
  tally.total += step;
}

}  // namespace gangfit::manifests
