#include "lib/manifests/kubernetes/pod_relations.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "lib/manifests/common/expanded_gang.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/kubernetes/pod_selections.h"

namespace gangfit::manifests {
namespace {

// Lets a group's rules name the label as a level, if need be by giving it another topology. Returns
// the level's position, or nothing if the group has rules on a topology that will not do.
std::optional<std::size_t> UseLabel(const std::string& key, const std::string& stem, Group& root,
                                    Collection& out) {
  std::string name;
  ForEachGroup(root, [&](const Group& group, const std::string& path) {
    if (IsAtOrBelow(stem, path) && !group.topology.empty()) name = group.topology;
  });
  std::vector<Topology>& all = out.topologies.values;
  if (all.empty() && key == kHostnameKey) return 0;
  const std::optional<std::string> other =
      key == kHostnameKey ? std::nullopt : TopologyOfLabel(key, out);
  const auto own = std::find_if(all.begin(), all.end(), [&](const Topology& each) {
    return name.empty() || each.name == name;
  });
  if (own == all.end()) return std::nullopt;
  if (key == kHostnameKey && !FindLevel(*own, key))
    own->levels.push_back({FindLevel(*own, "host") ? key : "host", key});
  const std::optional<std::size_t> level = FindLevel(*own, key);
  if (level && own->levels[*level].key == key && ValuesAreDomains(*own, *level, out.nodes.values))
    return level;
  Group& group = GroupAt(root, stem);
  if (!other || !group.required.empty() || !group.preferred.empty() || group.spread_pods ||
      group.spread_replicas || group.exclusive)
    return std::nullopt;
  for (Group& child : group.groups) {
    if (child.topology.empty()) child.topology = own->name;
  }
  group.topology = *other;
  return FindLevel(*FindTopology(out, *other), key);
}

// Turns into rules the terms of one gang that share a node label and a direction.
class TermTranslator {
 public:
  // One term of one leaf copy.
  struct Use {
    std::size_t leaf = 0;
    const PodTerm* term = nullptr;
    const Selection* selection = nullptr;
  };

  // `uses` must not be empty.
  TermTranslator(Workload& workload, const ExpandedGang& gang, std::vector<Use> uses,
                 Collection& out)
      : workload_(&workload),
        gang_(&gang),
        uses_(std::move(uses)),
        key_(uses_.front().term->key),
        out_(&out),
        linked_(gang.leaves.size(), std::vector<bool>(gang.leaves.size())) {}

  void Translate() {
    for (const Use& use : uses_) {
      for (const std::size_t other : use.selection->LeavesOf(gang_))
        linked_[use.leaf][other] = linked_[other][use.leaf] = true;
    }
    for (std::size_t i = 0; i < linked_.size(); ++i) {
      if (gang_->SpanOf(i).group->pods == 1) linked_[i][i] = false;
    }
    std::map<std::string, std::vector<const CopySpan*>> by_stem;
    for (const CopySpan& span : gang_->spans) by_stem[span.stem].push_back(&span);
    const bool repels = uses_.front().term->repels;
    for (const auto& [stem, copies] : by_stem)
      repels ? AddSpreads(copies) : AddRequiredLevel(copies);
    if (out_->is_for_turns) return;
    for (const Use& use : uses_) {
      const std::vector<bool>& left = linked_[use.leaf];
      if (std::find(left.begin(), left.end(), true) != left.end() || !KeepFromOtherGangs(use))
        workload_->NoteRule(gang_->SpanOf(use.leaf).stem, use.term->rule);
    }
  }

 private:
  [[nodiscard]] Group& GroupOf(const CopySpan& span) const {
    return GroupAt(workload_->root(), span.stem);
  }

  // Returns whether the label's level is narrower than `level`, or is it. The group must use both.
  [[nodiscard]] bool IsWithin(const CopySpan& span, std::size_t position,
                              const std::string& level) const {
    std::string name;
    for (const CopySpan* at = &span; name.empty(); at = &gang_->spans[at->parent]) {
      name = at->group->topology;
      if (at == gang_->spans.data()) break;
    }
    const std::vector<Topology>& all = out_->topologies.values;
    const Topology* const topology =
        name.empty() && !all.empty() ? &all.front() : FindTopology(*out_, name);
    return topology == nullptr || position >= FindLevel(*topology, level).value_or(0);
  }

  // Records the terms of the copy's pods as the cause of one of its rules.
  void NoteTermsBehind(const CopySpan& span, Workload::RulesByPath& rules) const {
    for (const Use& use : uses_) {
      if (use.leaf >= span.first && use.leaf < span.end && !use.selection->LeavesOf(gang_).empty())
        rules[span.stem].insert(use.term->rule);
    }
  }

  // Records that a rule may ask for more than the terms do.
  void AddStandIn(const CopySpan& span, void (*undo)(Group&)) const {
    workload_->stand_ins.emplace_back(span.stem, undo);
    if (!out_->is_for_turns)
      workload_->NoteRule(
          span.stem,
          detail::Format("what its {} allows beyond a rule on {}", uses_.front().term->rule, key_),
          Effect::kMayAdmit);
  }

  // Returns whether `visit(a, b)` is true for each pair of a leaf copy of `one` and a leaf copy of
  // `other`. A copy is paired with itself only if it has several pods.
  template <class Visit>
  [[nodiscard]] bool AllPairs(const CopySpan& one, const CopySpan& other,
                              const Visit& visit) const {
    for (std::size_t a = one.first; a < one.end; ++a) {
      for (std::size_t b = other.first; b < other.end; ++b) {
        if ((a != b || gang_->SpanOf(a).group->pods > 1) && !visit(a, b)) return false;
      }
    }
    return true;
  }

  // Sets `Rule` to a spread of one, and clears the links that this covers, if all pods repel each
  // other in each of those pairs of copies. Anti-affinity does not bind a node that lacks the
  // label, but a spread never uses one.
  template <std::optional<Spread> Group::*Rule>
  void SpreadIfAllRepel(const std::vector<std::pair<const CopySpan*, const CopySpan*>>& pairs) {
    bool has_any = false;
    const auto is_linked = [&](std::size_t a, std::size_t b) { return has_any = linked_[a][b]; };
    for (const auto& [one, other] : pairs) {
      if (!AllPairs(*one, *other, is_linked)) return;
    }
    if (!has_any) return;
    const CopySpan& span = *pairs.front().first;
    const std::optional<std::size_t> level = UseLabel(key_, span.stem, workload_->root(), *out_);
    if (!level) return;
    std::optional<Spread>& spread = GroupOf(span).*Rule;
    if (!spread || !IsWithin(span, *level, spread->level)) {
      spread = {key_, 1};
      NoteTermsBehind(span, workload_->behind_spreads);
    }
    const std::vector<Node>& nodes = out_->nodes.values;
    if (key_ != kHostnameKey && std::any_of(nodes.begin(), nodes.end(), [&](const Node& node) {
          return !node.labels.contains(key_);
        }))
      AddStandIn(span, [](Group& group) { (group.*Rule).reset(); });
    for (const auto& [one, other] : pairs)
      static_cast<void>(AllPairs(*one, *other, [&](std::size_t a, std::size_t b) {
        return !(linked_[a][b] = linked_[b][a] = false);
      }));
  }

  void AddSpreads(const std::vector<const CopySpan*>& copies) {
    std::vector<std::pair<const CopySpan*, const CopySpan*>> within;
    std::vector<std::pair<const CopySpan*, const CopySpan*>> across;
    for (std::size_t i = 0; i < copies.size(); ++i) {
      within.emplace_back(copies[i], copies[i]);
      for (std::size_t j = i + 1; j < copies.size() && copies[j]->parent == copies[i]->parent; ++j)
        across.emplace_back(copies[i], copies[j]);
    }
    SpreadIfAllRepel<&Group::spread_pods>(within);
    SpreadIfAllRepel<&Group::spread_replicas>(across);
  }

  // Returns whether affinity ties all of the copy's pods together, and none of them to a pod
  // outside it.
  [[nodiscard]] bool IsConnected(const CopySpan& span) const {
    std::vector<std::size_t> reached{span.first};
    std::vector<bool> is_reached(linked_.size());
    is_reached[span.first] = true;
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (std::size_t other = 0; other < linked_.size(); ++other) {
        if (!linked_[reached[i]][other] || is_reached[other]) continue;
        if (other < span.first || other >= span.end) return false;
        is_reached[reached.emplace_back(other)] = true;
      }
    }
    return reached.size() == span.end - span.first &&
           (reached.size() > 1 || linked_[span.first][span.first]);
  }

  // Returns whether only one of a connected copy's pods can ever start a domain, so that all must
  // share it. That is the first pod of those that have one term alike, or else a leader with none.
  [[nodiscard]] bool HasOneSeed(const CopySpan& span) const {
    std::set<std::size_t> drawn;
    std::set<const Selection*> selections;
    bool draws_itself = false;
    for (const Use& use : uses_) {
      if (use.leaf < span.first || use.leaf >= span.end) continue;
      if (use.selection->HasOthersThan(gang_, workload_->name())) return false;
      const std::vector<std::size_t> own = use.selection->LeavesOf(gang_);
      draws_itself = draws_itself || std::binary_search(own.begin(), own.end(), use.leaf);
      drawn.insert(use.leaf);
      selections.insert(use.selection);
    }
    std::int64_t free = 0;
    for (std::size_t leaf = span.first; leaf < span.end; ++leaf)
      free += drawn.contains(leaf) ? 0 : gang_->SpanOf(leaf).group->pods;
    return free == 0 ? selections.size() == 1 : free == 1 && !draws_itself;
  }

  void AddRequiredLevel(const std::vector<const CopySpan*>& copies) {
    const auto all = [&](bool (TermTranslator::*test)(const CopySpan&) const) {
      return std::all_of(copies.begin(), copies.end(),
                         [&](const CopySpan* span) { return (this->*test)(*span); });
    };
    if (!all(&TermTranslator::IsConnected)) return;
    const CopySpan& first = *copies.front();
    // Pods that stay while others of their gang move may draw those to several domains.
    const bool moves_in_parts = workload_->root().moves != Moves::kWhole &&
                                detail::AnyGroup(workload_->root(), [](const Group& group) {
                                  return group.moves != Moves::kNever;
                                });
    const bool is_exact = !moves_in_parts && all(&TermTranslator::HasOneSeed);
    if (!is_exact && !first.group->required.empty()) return;
    const std::optional<std::size_t> level = UseLabel(key_, first.stem, workload_->root(), *out_);
    if (!level) return;
    std::string& required = GroupOf(first).required;
    if (required.empty() || IsWithin(first, *level, required)) {
      required = key_;
      NoteTermsBehind(first, workload_->behind_required);
    }
    if (!is_exact) AddStandIn(first, [](Group& group) { group.required.clear(); });
    for (const CopySpan* span : copies) {
      for (std::size_t leaf = span->first; leaf < span->end; ++leaf)
        linked_[leaf].assign(linked_.size(), false);
    }
  }

  // Returns whether the term is kept against other pending gangs, by an `exclusive` rule if need
  // be. The further copies of the gang that Session::Measure counts would differ only in the job's
  // name.
  [[nodiscard]] bool KeepFromOtherGangs(const Use& use) const {
    const Selection& selection = *use.selection;
    const bool has_own = !selection.LeavesOf(gang_).empty();
    const bool repels_its_copies = has_own && out_->options->for_measure && use.term->repels &&
                                   selection.text.find("job-name") == std::string::npos;
    if (selection.pending.size() == (has_own ? 1 : 0) && !repels_its_copies) return true;
    const CopySpan& span = gang_->SpanOf(use.leaf);
    if (!use.term->repels || !selection.IsMutual() ||
        !UseLabel(key_, span.stem, workload_->root(), *out_))
      return false;
    std::optional<Exclusive>& exclusive = GroupOf(span).exclusive;
    if (!exclusive) exclusive = {key_, selection.text};
    return exclusive->key == selection.text;
  }

  Workload* workload_;
  const ExpandedGang* gang_;
  std::vector<Use> uses_;
  std::string key_;
  Collection* out_;
  std::vector<std::vector<bool>> linked_;  // the pairs of leaf copies that no rule covers yet
};

using Uses = std::map<std::pair<bool, std::string>, std::vector<TermTranslator::Use>>;

// A spread constraint gets its cap in the gang's turn, when the pods around it are known.
void PrepareSpreads(Workload& workload, Selections& selections, Collection& out) {
  for (auto& [path, leaf] : workload.leaves) {
    const PodLabels labels = leaf.labels(CopyNumbersOf(path));
    for (const SkewLimit& limit : leaf.pod->skew_limits) {
      const Selection& selection =
          selections.Of({.key = limit.key, .selector = limit.selector}, labels);
      const bool is_one_pod = workload.root().pods == 1;
      if (!out.is_for_turns &&
          (!is_one_pod || selection.pending.size() > 1 || out.options->for_measure))
        workload.NoteRule(path, "topologySpreadConstraints");
      const bool is_free = leaf.capped_key.empty() || limit.key == kHostnameKey;
      if (out.is_for_turns && !is_one_pod && is_free &&
          !GroupAt(workload.root(), path).spread_pods &&
          UseLabel(limit.key, path, workload.root(), out)) {
        leaf.capped_key = limit.key;
        workload.behind_spreads[path].insert("topologySpreadConstraints");
      }
    }
  }
}

const Node* FindNode(const std::string& name, const Collection& out) {
  const std::vector<Node>& nodes = out.nodes.values;
  const auto found =
      std::find_if(nodes.begin(), nodes.end(), [&](const Node& node) { return node.name == name; });
  return found == nodes.end() ? nullptr : &*found;
}

bool IsInADomain(const Node& node, const std::string& key) {
  return key == kHostnameKey || node.labels.contains(key);
}

// Returns whether a host port or an anti-affinity of `pod` keeps `other` from sharing the node.
bool Repels(const PodTemplate& pod, const PodLabels& labels, const PodLabels& other,
            const Node& node, const Namespaces& namespaces) {
  return std::any_of(pod.terms.begin(), pod.terms.end(), [&](const PodTerm& term) {
    if (!term.repels || !IsInADomain(node, term.key)) return false;
    const PodSelector selector = term.selector.For(labels);
    return selector.Matches(other, namespaces) && !selector.TellsApart(other);
  });
}

// Returns whether the scheduler runs its InterPodAffinity filter for the pod at all. It does so
// only for the pod's own terms, or for the anti-affinity of a running pod.
bool IsFilteredByAffinity(const LeafCopy& leaf, const Collection& out) {
  const std::vector<PodTerm>& terms = leaf.pod->terms;
  if (!std::all_of(terms.begin(), terms.end(), std::mem_fn(&PodTerm::is_port))) return true;
  for (const auto& [content, ban] : out.around.bans) {
    if (!ban.term.selector.Matches(leaf.labels, out.around.namespaces)) continue;
    for (const std::size_t pod : ban.pods) {
      const Node* const node = FindNode(out.pods.values[pod].node, out);
      if (node != nullptr && IsInADomain(*node, ban.term.key)) return true;
    }
  }
  return false;
}

// Denies the node to each leaf of which no copy may share it with the pod that is nominated there.
void KeepFromNominee(const PendingPod& nominee, const Node& node, const ExpandedGang& gang,
                     const Collection& out, Workload& workload) {
  const Namespaces& namespaces = out.around.namespaces;
  std::map<std::string, bool> clashes;  // by stem
  for (std::size_t i = 0; i < gang.leaves.size() && !gang.is_truncated(); ++i) {
    const LeafCopy& leaf = gang.leaves[i];
    if (leaf.pod == nullptr) continue;
    bool& all = clashes.try_emplace(gang.SpanOf(i).stem, true).first->second;
    all = all && !leaf.pod->names_its_node &&
          (Repels(*leaf.pod, leaf.labels, *nominee.labels, node, namespaces) ||
           (Repels(*nominee.spec, *nominee.labels, leaf.labels, node, namespaces) &&
            IsFilteredByAffinity(leaf, out)));
  }
  for (const auto& [stem, all] : clashes) {
    if (all)
      workload.input.request.options.masks.push_back(
          {.group = stem, .deny = {node.name}, .rule = "clash with nominated " + nominee.pod.name});
  }
}

// To pods of no higher priority, the scheduler shows a nominated pod on its node, though not in the
// node's wider domains.
void KeepFromNominees(const std::vector<Workload*>& workloads,
                      const std::deque<ExpandedGang>& gangs, Collection& out) {
  for (const PendingPod& nominee : out.pending) {
    if (nominee.nominated_node.empty()) continue;
    const Node* const node = FindNode(nominee.nominated_node, out);
    const auto own = std::find_if(out.workloads.begin(), out.workloads.end(),
                                  [&](Workload& each) { return each.name() == nominee.pod.gang; });
    if (node == nullptr || own == out.workloads.end()) continue;
    for (std::size_t at = 0; at < gangs.size(); ++at) {
      Workload& workload = *workloads[at];
      if (&workload != &*own && workload.gang().priority <= own->gang().priority)
        KeepFromNominee(nominee, *node, gangs[at], out, workload);
    }
  }
}

bool HasTerms(const Workload& workload) {
  return std::any_of(workload.leaves.begin(), workload.leaves.end(), [](const auto& leaf) {
    return !leaf.second.pod->terms.empty() || !leaf.second.pod->skew_limits.empty();
  });
}

std::deque<ExpandedGang> ExpandAll(const std::vector<Workload*>& workloads) {
  std::deque<ExpandedGang> gangs;
  for (const Workload* workload : workloads) gangs.emplace_back(workload->root(), *workload);
  return gangs;
}

std::vector<Uses> UsesOf(const std::deque<ExpandedGang>& gangs, Selections& selections) {
  std::vector<Uses> uses(gangs.size());
  for (std::size_t at = 0; at < gangs.size(); ++at) {
    const ExpandedGang& gang = gangs[at];
    for (std::size_t i = 0; i < gang.leaves.size() && !gang.is_truncated(); ++i) {
      if (gang.leaves[i].pod == nullptr) continue;
      for (const PodTerm& term : gang.leaves[i].pod->terms) {
        Selection& selection = selections.Of(term, gang.leaves[i].labels);
        selection.term_owners.emplace(&gang, i);
        if (selection.is_exact) uses[at][{term.repels, term.key}].push_back({i, &term, &selection});
      }
    }
  }
  return uses;
}

}  // namespace

void AddRulesForPodTerms(Collection& out) {
  if (std::none_of(out.workloads.begin(), out.workloads.end(), HasTerms)) return;
  std::vector<Workload*> workloads;
  for (Workload& workload : out.workloads) workloads.push_back(&workload);
  const std::deque<ExpandedGang> gangs = ExpandAll(workloads);
  KeepFromNominees(workloads, gangs, out);
  Selections selections(gangs, out);
  std::vector<Uses> uses = UsesOf(gangs, selections);
  for (std::size_t at = 0; at < gangs.size(); ++at) {
    for (auto& [key, own] : uses[at])
      TermTranslator(out.workloads[at], gangs[at], std::move(own), out).Translate();
    PrepareSpreads(out.workloads[at], selections, out);
  }
}

void AddRulesForTermsOfMovables(Collection& out) {
  std::vector<Workload*> all;
  std::vector<Workload*> related;  // those whose pods may have terms about each other
  std::unordered_map<std::size_t, std::string_view> names;
  for (MovableGang& movable : out.around.movables) {
    all.push_back(&movable.workload);
    if (movable.places.size() == 1 || !HasTerms(movable.workload)) continue;
    related.push_back(&movable.workload);
    for (const MovableGang::Place& place : movable.places)
      names.emplace(place.pod, movable.workload.name());
  }
  const auto is_nominated = [](const PendingPod& pod) { return !pod.nominated_node.empty(); };
  if (std::any_of(out.pending.begin(), out.pending.end(), is_nominated))
    KeepFromNominees(all, ExpandAll(all), out);
  if (related.empty()) return;
  const std::deque<ExpandedGang> gangs = ExpandAll(related);
  Selections selections(gangs, out, names);
  std::vector<Uses> uses = UsesOf(gangs, selections);
  for (std::size_t at = 0; at < gangs.size(); ++at) {
    for (auto& [key, own] : uses[at])
      TermTranslator(*related[at], gangs[at], std::move(own), out).Translate();
  }
}

}  // namespace gangfit::manifests
