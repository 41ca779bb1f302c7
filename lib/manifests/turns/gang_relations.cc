#include "lib/manifests/turns/gang_relations.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"

namespace gangfit::manifests {
namespace {

// Returns whether the selector needs labels of namespaces besides their names.
bool ReadsNamespaces(const PodSelector& selector) {
  const AffinityTerm rules = selector.namespace_selector.value_or(AffinityTerm());
  return std::any_of(rules.begin(), rules.end(), [](const LabelRequirement& rule) {
    return rule.key != "kubernetes.io/metadata.name";
  });
}

}  // namespace

GangRelations::GangRelations(const Group& root, const Workload& workload, Occupancy& occupancy)
    : workload_(&workload),
      occupancy_(&occupancy),
      gang_(root, workload),
      copies_(gang_.leaves.size()) {
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    const LeafCopy& leaf = gang_.leaves[i];
    if (leaf.pod == nullptr) continue;
    const CopySpan& span = gang_.SpanOf(i);
    positions_.emplace(span.path, i);
    const auto members = workload.members.find(span.path);
    const std::int64_t lacking =
        span.group->pods - (members == workload.members.end() ? 0 : std::ssize(members->second));
    if (lacking > 0) lacking_.emplace(i, lacking);
    copies_[i].bans = PodFilter::BansOf(*leaf.pod, leaf.labels, occupancy);
  }
  for (const auto& [i, pods] : lacking_)
    copies_[i].filter = PodFilter::Of(*gang_.leaves[i].pod, *gang_.SpanOf(i).group,
                                      gang_.leaves[i].labels, occupancy);
  FindOpenRule();
}

std::set<const Tally*> GangRelations::TalliesToCheck() const {
  std::set<const Tally*> tallies;
  for (const auto& [i, pods] : lacking_) {
    const PodFilter& filter = copies_[i].filter;
    for (const PodFilter::Term& term : filter.repelled) tallies.insert(term.tally);
    for (const PodFilter::Term& term : filter.attracted) tallies.insert(term.tally);
    for (const PodFilter::Skew& skew : filter.skews) tallies.insert(skew.tally);
  }
  for (const auto& [content, ban] : occupancy_->bans()) {
    const PodSelector& selector = ban.selectors.front();
    for (const auto& [i, pods] : lacking_) {
      if (ban.total == 0 || !ReadsNamespaces(selector)) break;
      if (gang_.leaves[i].labels.Matches(selector.labels)) tallies.insert(&ban);
    }
  }
  return tallies;
}

void GangRelations::FindOpenRule() {
  if (gang_.is_truncated() && !empty())
    open_rule_ =
        detail::Format("rules between the pods of more than {} copies", ExpandedGang::kMostCopies);
  const Namespaces& namespaces = occupancy_->around().namespaces;
  for (const Tally* tally : TalliesToCheck()) {
    for (const PodSelector& selector : tally->selectors) {
      if (ReadsNamespaces(selector) && !namespaces.contains(workload_->name_space))
        open_rule_ = Missing("namespaceSelector on Namespace", workload_->name_space, "namespaces");
      for (const auto& [i, pods] : lacking_) {
        if (selector.TellsApart(gang_.leaves[i].labels))
          open_rule_ = "a pod selector on a label that differs among the pods of one template";
      }
    }
  }
}

bool GangRelations::empty() const {
  return std::all_of(copies_.begin(), copies_.end(),
                     [](const Copy& copy) { return copy.filter.empty(); });
}

bool GangRelations::IsSettled(const Tally& tally) const {
  return keeps_counts_ || std::none_of(tally.occupants.begin(), tally.occupants.end(),
                                       [&](OccupantId id) { return MayMove(id); });
}

std::int64_t GangRelations::CountedBy(const Tally& tally, const Company& company) const {
  std::int64_t counted = 0;
  for (const auto& [i, pods] : company) {
    const auto selects = [&, leaf = i](const PodSelector& selector) {
      return selector.Matches(gang_.leaves[leaf].labels, occupancy_->around().namespaces);
    };
    if (std::all_of(tally.selectors.begin(), tally.selectors.end(), selects)) counted += pods;
  }
  return counted;
}

// Returns whether some pod of the company could draw the filter's pods to a domain that has none
// yet.
bool GangRelations::MayFollowItsOwn(const PodFilter& filter, const Company& company) const {
  return std::any_of(company.begin(), company.end(), [&](const auto& other) {
    const PodFilter& its = copies_[other.first].filter;
    return (its.attracted != filter.attracted || its.IsFirst()) &&
           CountedBy(*filter.attracted.front().tally, {other}) > 0;
  });
}

template <class Test>
NodeMask GangRelations::Allowing(std::string rule, const Test& is_allowed) const {
  const std::vector<Node>& nodes = occupancy_->nodes();
  std::size_t allowed = 0;
  for (std::size_t node = 0; node < nodes.size(); ++node) allowed += is_allowed(node) ? 1U : 0U;
  NodeMask mask{.rule = std::move(rule)};
  const bool lists_allowed = 2 * allowed < nodes.size();
  std::vector<std::string>& listed = lists_allowed ? mask.allow.emplace() : mask.deny;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (is_allowed(node) == lists_allowed) listed.push_back(nodes[node].name);
  }
  return mask;
}

// A running pod goes by name, so that evicting it opens its domain.
NodeMask GangRelations::Avoiding(const PodFilter::Term& term) const {
  const LabelDomains& domains = *term.tally->domains;
  const std::map<std::string, std::string>& topologies = occupancy_->around().label_topologies;
  const bool has_level = domains.key == kHostnameKey || topologies.contains(domains.key);
  std::vector<std::string> avoided;
  std::vector<bool> is_closed(domains.count);
  for (const OccupantId id : term.tally->occupants) {
    const Occupant& other = (*occupancy_)[id];
    if (!other.is_present || domains.of_node[other.node] == LabelDomains::kNone) continue;
    const bool may_go = other.pod != nullptr &&
                        (other.pod->preemptible || other.pod->state == PodState::kReleasing);
    if ((may_go || MayMove(id)) && has_level) {
      avoided.push_back(other.pod->name);
    } else if (!MayMove(id)) {
      is_closed[domains.of_node[other.node]] = true;
    }
  }
  NodeMask mask = Allowing(term.rule, [&](std::size_t node) {
    return domains.of_node[node] == LabelDomains::kNone || !is_closed[domains.of_node[node]];
  });
  mask.avoid = std::move(avoided);
  if (!mask.avoid.empty() && domains.key != kHostnameKey)
    std::tie(mask.topology, mask.level) = std::pair(topologies.at(domains.key), domains.key);
  return mask;
}

// A mask binds all the copies, so it is made only for a rule that they all have.
std::vector<NodeMask> GangRelations::MasksOf(const std::vector<std::size_t>& copies,
                                             const Company& company) const {
  const PodFilter& filter = copies_[copies.front()].filter;
  const auto all_have = [&](const auto& rule, auto PodFilter::*list) {
    return std::all_of(copies.begin(), copies.end(), [&](std::size_t i) {
      const auto& rules = copies_[i].filter.*list;
      return std::find(rules.begin(), rules.end(), rule) != rules.end();
    });
  };
  std::vector<NodeMask> masks;
  for (const PodFilter::Term& term : filter.repelled) {
    if (term.tally->total > 0 && all_have(term, &PodFilter::repelled))
      masks.push_back(Avoiding(term));
  }
  for (const PodFilter::Term& term : filter.attracted) {
    const bool needs_others = all_have(term, &PodFilter::attracted) && IsSettled(*term.tally) &&
                              !filter.IsFirst() && !MayFollowItsOwn(filter, company);
    masks.push_back(Allowing(term.rule, [&](std::size_t node) {
      return needs_others ? term.tally->Around(node) > 0
                          : term.tally->domains->of_node[node] != LabelDomains::kNone;
    }));
  }
  for (const PodFilter::Skew& skew : filter.skews) {
    const std::int64_t own = skew.counts_itself ? 1 : 0;
    const std::int64_t most =
        all_have(skew, &PodFilter::skews) && IsSettled(*skew.tally)
            ? skew.Floor(CountedBy(*skew.tally, company) - own) + skew.most - own
            : INT64_MAX;
    masks.push_back(Allowing(std::string(PodFilter::kSpreadRule), [&](std::size_t node) {
      return skew.tally->domains->of_node[node] != LabelDomains::kNone &&
             skew.tally->Around(node) <= most;
    }));
  }
  std::erase_if(masks, [](const NodeMask& mask) {
    return !mask.allow && mask.deny.empty() && mask.avoid.empty();
  });
  return masks;
}

void GangRelations::Restrict(GangRequest& request) const {
  std::map<std::string, std::vector<std::size_t>> by_stem;
  for (const auto& [i, pods] : lacking_) by_stem[gang_.SpanOf(i).stem].push_back(i);
  for (const auto& [stem, copies] : by_stem) {
    for (NodeMask& mask : MasksOf(copies, lacking_))
      request.options.masks.emplace_back(std::move(mask)).group = stem;
    Group& leaf = GroupAt(request.gang.root, stem);
    for (const PodFilter::Skew& skew : copies_[copies.front()].filter.skews) {
      // A cap also counts the leaf's running members, which the constraint need not.
      if (copies.size() > 1 || !skew.counts_itself || leaf.spread_pods || !IsSettled(*skew.tally) ||
          skew.tally->domains->key != workload_->leaves.at(stem).capped_key)
        continue;
      const std::int64_t members = leaf.pods - lacking_.at(copies.front());
      leaf.spread_pods = {skew.tally->domains->key,
                          skew.Floor(CountedBy(*skew.tally, lacking_) - 1) + skew.most + members};
    }
  }
}

std::vector<NodeMask> GangRelations::MasksOfNext(const std::string& path, std::int64_t pods) const {
  const auto copy = positions_.find(WithoutFirstCopies(path));
  return copy == positions_.end() ? std::vector<NodeMask>()
                                  : MasksOf({copy->second}, {{copy->second, pods}});
}

std::vector<const Pod*> GangRelations::Attractors() const {
  std::set<OccupantId> ids;
  for (const Copy& copy : copies_) {
    for (const PodFilter::Term& term : copy.filter.attracted)
      ids.insert(term.tally->occupants.begin(), term.tally->occupants.end());
  }
  std::vector<const Pod*> pods;
  for (const OccupantId id : ids) {
    const Occupant& other = (*occupancy_)[id];
    if (other.is_present && other.pod != nullptr && other.pod->preemptible)
      pods.push_back(other.pod);
  }
  return pods;
}

bool GangRelations::SpreadsCountVictims(std::int32_t priority) const {
  const auto is_a_victim = [&](OccupantId id) {
    const Occupant& other = (*occupancy_)[id];
    return other.is_present && other.pod != nullptr && other.pod->preemptible &&
           other.pod->priority < priority;
  };
  for (const Copy& copy : copies_) {
    for (const PodFilter::Skew& skew : copy.filter.skews) {
      if (std::any_of(skew.tally->occupants.begin(), skew.tally->occupants.end(), is_a_victim))
        return true;
    }
  }
  return false;
}

// Like pods under one spread constraint get stuck only once every domain is full or at its limit. A
// rule on single nodes just makes each node hold fewer.
bool GangRelations::IsGreedyExact() const {
  if (lacking_.size() != 1) return false;
  const std::size_t i = lacking_.begin()->first;
  const PodFilter& filter = copies_[i].filter;
  const auto is_harmless = [&](const PodFilter::Term& term) {
    return term.tally->domains->key == kHostnameKey || CountedBy(*term.tally, lacking_) == 0;
  };
  const auto binds_pods_together = [](const Group& group) {
    return !group.required.empty() || group.fabric == DeviceRule::kRequired ||
           !group.claims.empty();
  };
  return filter.skews.size() == 1 && (filter.attracted.empty() || !filter.IsFirst()) &&
         std::all_of(filter.repelled.begin(), filter.repelled.end(), is_harmless) &&
         !detail::AnyGroup(*gang_.spans.front().group, binds_pods_together);
}

void GangRelations::SetVictimsPresent(const Plan& plan, bool are_present) {
  for (const Eviction& eviction : plan.evictions) {
    if (const auto id = occupancy_->FindPod(eviction.pod)) occupancy_->SetPresent(*id, are_present);
  }
}

std::string GangRelations::Enter(const Plan& plan) {
  const std::size_t mark = occupancy_->Mark();
  SetVictimsPresent(plan, false);
  std::vector<std::pair<std::size_t, std::size_t>> waiting;  // leaf copies and nodes
  for (const PlacedPod& pod : plan.pods) {
    if (const auto copy = positions_.find(WithoutFirstCopies(pod.group)); copy != positions_.end())
      waiting.emplace_back(copy->second, occupancy_->NodeNamed(pod.node));
  }
  std::string_view rule;
  const auto enter = [&](const std::pair<std::size_t, std::size_t>& pod) {
    const auto [copy, node] = pod;
    const std::string_view objection = copies_[copy].filter.Objection(node);
    if (objection.empty()) occupancy_->Add(gang_.leaves[copy].labels, node, copies_[copy].bans);
    if (!objection.empty()) rule = objection;
    return objection.empty();
  };
  while (!waiting.empty()) {
    if (std::erase_if(waiting, enter) > 0) continue;
    Undo(plan, mark);
    return std::string(rule);
  }
  return "";
}

std::string GangRelations::Objection(const Plan& plan) {
  const std::size_t mark = occupancy_->Mark();
  std::string rule = Enter(plan);
  Undo(plan, mark);
  return rule;
}

void GangRelations::Undo(const Plan& plan, std::size_t mark) {
  occupancy_->UndoTo(mark);
  SetVictimsPresent(plan, true);
}

}  // namespace gangfit::manifests
