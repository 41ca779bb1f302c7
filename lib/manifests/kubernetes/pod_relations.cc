#include "lib/manifests/kubernetes/pod_relations.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/kubernetes/pod_selections.h"

namespace gangfit::manifests {
namespace {

// Turns into rules the terms of one gang that share a node label and a direction.
class TermTranslator {
 public:
  // One term of one leaf copy.
  struct Use {
    std::size_t leaf = 0;
    const PodTerm* term = nullptr;
    const std::string* text = nullptr;
    const Selection* selection = nullptr;
  };

  // `position` is the gang's among all expanded gangs. `uses` must not be empty.
  TermTranslator(ExpandedGang& gang, std::size_t position, std::vector<Use> uses, Collection& out)
      : gang_(&gang),
        position_(position),
        uses_(std::move(uses)),
        key_(uses_.front().term->key),
        out_(&out),
        linked_(gang.leaves.size(), std::vector<bool>(gang.leaves.size())) {}

  void Honour() {
    std::erase_if(uses_, [&](const Use& use) {
      if (!use.selection->is_exact || gang_->is_truncated()) NoteUnhonoured(use);
      return !use.selection->is_exact || gang_->is_truncated();
    });
    if (uses_.empty()) return;
    for (const Use& use : uses_) {
      for (const std::size_t other : SelectedOwnLeaves(use))
        linked_[use.leaf][other] = linked_[other][use.leaf] = true;
    }
    for (std::size_t i = 0; i < linked_.size(); ++i) {
      if (SpanOf(i).group->pods == 1) linked_[i][i] = false;
    }
    std::map<std::string, std::vector<const CopySpan*>> by_stem;
    for (const CopySpan& span : gang_->spans) by_stem[span.stem].push_back(&span);
    const bool repels = uses_.front().term->repels;
    for (const auto& [stem, copies] : by_stem)
      repels ? AddSpreads(copies) : AddRequiredLevel(copies);
    std::map<std::string, std::vector<const Use*>> by_leaf;
    for (const Use& use : uses_) {
      const std::vector<bool>& left = linked_[use.leaf];
      if (std::find(left.begin(), left.end(), true) != left.end()) NoteUnhonoured(use);
      by_leaf[SpanOf(use.leaf).stem].push_back(&use);
    }
    for (const auto& [stem, uses] : by_leaf) HonourAgainstOthers(uses);
  }

 private:
  [[nodiscard]] const CopySpan& SpanOf(std::size_t leaf) const {
    return gang_->spans[gang_->leaves[leaf].span];
  }

  [[nodiscard]] std::vector<std::size_t> SelectedOwnLeaves(const Use& use) const {
    const auto own = use.selection->pending.find(position_);
    return own == use.selection->pending.end() ? std::vector<std::size_t>() : own->second;
  }

  void NoteUnhonoured(const Use& use) {
    gang_->workload->notices.emplace_back(SpanOf(use.leaf).stem, use.term->notice);
  }

  // Returns the position of the terms' label among the levels of the group's topology. If the label
  // is the hostname and the topology lacks that level, it is added.
  std::optional<std::size_t> LevelIn(const CopySpan& span) {
    std::vector<Topology>& all = out_->topologies.values;
    const auto topology = std::find_if(all.begin(), all.end(), [&](const Topology& each) {
      return span.topology.empty() || each.name == span.topology;
    });
    if (topology == all.end())
      return key_ == kHostnameKey ? std::optional<std::size_t>(0) : std::nullopt;
    if (key_ == kHostnameKey && !FindLevel(*topology, key_))
      topology->levels.push_back({FindLevel(*topology, "host") ? key_ : "host", key_});
    const std::optional<std::size_t> level = FindLevel(*topology, key_);
    if (level && key_ != kHostnameKey && !ValuesAreDomains(*topology, *level)) {
      const std::string rule = detail::Format(
          "pod affinity by {} on nodes that lack it or share its value across domains", key_);
      gang_->workload->NoteRule(span.stem, rule);
    }
    return level;
  }

  // Returns whether each value of the label names one domain. Kubernetes goes by a label's value,
  // and a topology by the whole path to it.
  [[nodiscard]] bool ValuesAreDomains(const Topology& topology, std::size_t level) const {
    const std::vector<Node>& nodes = out_->nodes.values;
    std::map<std::string_view, std::size_t> firsts;  // by value, the first node that has it
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      const Node& node = nodes[at];
      const auto value = node.labels.find(key_);
      if (value == node.labels.end()) {
        if (uses_.front().term->repels) return false;
        continue;
      }
      const Labels& first = nodes[firsts.try_emplace(value->second, at).first->second].labels;
      for (std::size_t i = 0; i < level; ++i) {
        const auto own = node.labels.find(topology.levels[i].key);
        if (own == node.labels.end() || !first.contains(own->first) ||
            first.at(own->first) != own->second)
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::size_t LevelPosition(const CopySpan& span, const std::string& level) const {
    const std::vector<Topology>& all = out_->topologies.values;
    const Topology* const topology =
        span.topology.empty() && !all.empty() ? &all.front() : FindTopology(*out_, span.topology);
    return topology == nullptr ? 0 : FindLevel(*topology, level).value_or(0);
  }

  // Returns whether `visit(a, b)` is true for each pair of a leaf copy of `one` and a leaf copy of
  // `other`. A copy is paired with itself only if it has several pods.
  template <class Visit>
  [[nodiscard]] bool AllPairs(const CopySpan& one, const CopySpan& other,
                              const Visit& visit) const {
    for (std::size_t a = one.first; a < one.end; ++a) {
      for (std::size_t b = other.first; b < other.end; ++b) {
        if ((a != b || SpanOf(a).group->pods > 1) && !visit(a, b)) return false;
      }
    }
    return true;
  }

  // Sets `rule` to a spread of one, and clears the links that this covers, if all pods repel each
  // other in each of those pairs of copies.
  void SpreadIfAllRepel(const std::vector<std::pair<const CopySpan*, const CopySpan*>>& pairs,
                        std::optional<Spread> Group::*rule) {
    bool has_any = false;
    const auto is_linked = [&](std::size_t a, std::size_t b) { return has_any = linked_[a][b]; };
    for (const auto& [one, other] : pairs) {
      if (!AllPairs(*one, *other, is_linked)) return;
    }
    const std::optional<std::size_t> level = has_any ? LevelIn(*pairs.front().first) : std::nullopt;
    if (!level) return;
    std::optional<Spread>& spread = pairs.front().first->group->*rule;
    if (!spread || *level < LevelPosition(*pairs.front().first, spread->level)) spread = {key_, 1};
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
    SpreadIfAllRepel(within, &Group::spread_pods);
    SpreadIfAllRepel(across, &Group::spread_replicas);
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

  void AddRequiredLevel(const std::vector<const CopySpan*>& copies) {
    if (!std::all_of(copies.begin(), copies.end(),
                     [&](const CopySpan* span) { return IsConnected(*span); }))
      return;
    const std::optional<std::size_t> level = LevelIn(*copies.front());
    if (!level) return;
    std::string& required = copies.front()->group->required;
    if (required.empty() || *level > LevelPosition(*copies.front(), required)) required = key_;
    for (const CopySpan* span : copies) {
      for (std::size_t leaf = span->first; leaf < span->end; ++leaf)
        linked_[leaf].assign(linked_.size(), false);
    }
  }

  // Returns whether the running pod is in one of this gang's `own` selected leaves, so that the
  // rules among those cover it.
  [[nodiscard]] bool IsLinked(const Pod& pod, const std::vector<std::size_t>& own) const {
    if (pod.gang != gang_->workload->name()) return false;
    const std::string stem = StemOf(pod.group);
    return std::any_of(own.begin(), own.end(),
                       [&](std::size_t leaf) { return SpanOf(leaf).stem == stem; });
  }

  // Returns the nodes that share the label's value with the node of some other selected pod. Pods
  // that attract become non-preemptible.
  [[nodiscard]] std::vector<std::string> NodesAround(const Use& use) const {
    const std::vector<std::size_t> own = SelectedOwnLeaves(use);
    std::set<std::string_view> hosts;
    for (Pod* pod : use.selection->running) {
      if (IsLinked(*pod, own)) continue;
      hosts.insert(pod->node);
      if (!use.term->repels) pod->preemptible = false;  // the mask would outlast it
    }
    if (key_ == kHostnameKey || hosts.empty()) return {hosts.begin(), hosts.end()};
    std::set<std::string_view> values;
    for (const Node& node : out_->nodes.values) {
      if (hosts.contains(node.name) && node.labels.contains(key_))
        values.insert(node.labels.at(key_));
    }
    std::vector<std::string> nodes;
    for (const Node& node : out_->nodes.values) {
      if (node.labels.contains(key_) && values.contains(node.labels.at(key_)))
        nodes.push_back(node.name);
    }
    return nodes;
  }

  // Returns whether the term selects just the pending pods that have it, so that one key keeps them
  // all apart.
  static bool IsMutual(const Selection& selection) {
    std::size_t selected = 0;
    for (const auto& [gang, leaves] : selection.pending) {
      for (const std::size_t leaf : leaves) {
        if (!selection.term_owners.contains({gang, leaf})) return false;
        ++selected;
      }
    }
    return selected == selection.term_owners.size();
  }

  // Handles the pods outside the gang's own links. The uses are those of one leaf's copies. A mask
  // binds all copies, so they must agree on it.
  void HonourAgainstOthers(const std::vector<const Use*>& uses) {
    const CopySpan& span = SpanOf(uses.front()->leaf);
    std::map<const PodTerm*, std::set<std::vector<std::string>>> around;
    std::set<const Selection*> seen;
    for (const Use* use : uses) {
      if (!seen.insert(use->selection).second) continue;
      const bool has_own = !SelectedOwnLeaves(*use).empty();
      const bool has_others = use->selection->pending.size() > (has_own ? 1 : 0);
      if ((has_others || (has_own && RepelsItsCopies(*use))) && !KeepApart(*use, span))
        NoteUnhonoured(*use);
      std::vector<std::string> nodes = NodesAround(*use);
      // The first pod that is drawn to its own kind may go anywhere.
      if (use->term->repels ? !nodes.empty() : !nodes.empty() || (!has_own && !has_others))
        around[use->term].insert(std::move(nodes));
    }
    for (const auto& [term, choices] : around) {
      if (choices.size() > 1) gang_->workload->notices.emplace_back(span.stem, term->notice);
      if (choices.size() > 1) continue;
      NodeMask& mask = gang_->workload->input.request.options.masks.emplace_back(
          NodeMask{.group = span.stem, .rule = term->notice.rule});
      (term->repels ? mask.deny : mask.allow.emplace()) = *choices.begin();
    }
  }

  // Returns whether the term also repels the further copies of the gang that Session::Measure
  // counts. Those would differ only in the job's name.
  [[nodiscard]] bool RepelsItsCopies(const Use& use) const {
    return out_->options->for_measure && use.term->repels &&
           use.text->find("job-name") == std::string::npos;
  }

  // Gives the group an `exclusive` rule for the term. Returns false if that cannot express it.
  bool KeepApart(const Use& use, const CopySpan& span) {
    if (!use.term->repels || !IsMutual(*use.selection) || !LevelIn(span)) return false;
    if (!span.group->exclusive) span.group->exclusive = {key_, *use.text};
    return span.group->exclusive->key == *use.text;
  }

  ExpandedGang* gang_;
  std::size_t position_;
  std::vector<Use> uses_;
  std::string key_;
  Collection* out_;
  std::vector<std::vector<bool>> linked_;  // the pairs of leaf copies that no rule covers yet
};

}  // namespace

void HonourPodRelations(Collection& out) {
  const auto has_terms = [](const Workload& workload) {
    return std::any_of(workload.leaves.begin(), workload.leaves.end(),
                       [](const auto& leaf) { return !leaf.second.pod->terms.empty(); });
  };
  if (out.anti_affinity.empty() &&
      std::none_of(out.workloads.begin(), out.workloads.end(), has_terms))
    return;
  std::vector<ExpandedGang> gangs;
  for (Workload& workload : out.workloads) {
    if (!workload.leaves.empty()) gangs.emplace_back(workload);
  }
  Selections selections(gangs, out);
  std::map<std::tuple<std::size_t, bool, std::string>, std::vector<TermTranslator::Use>> uses;
  for (std::size_t position = 0; position < gangs.size(); ++position) {
    ExpandedGang& gang = gangs[position];
    for (std::size_t i = 0; i < gang.leaves.size(); ++i) {
      const LeafCopy& leaf = gang.leaves[i];
      if (leaf.pod == nullptr) continue;
      for (const PodTerm& term : leaf.pod->terms) {
        auto& [text, selection] = selections.Of(term, leaf.labels);
        selection.term_owners.emplace(position, i);
        uses[{position, term.repels, term.key}].push_back({i, &term, &text, &selection});
      }
      if (const auto pod = out.anti_affinity.Find(leaf.labels, leaf.pod->terms))
        gang.workload->NoteRule(gang.spans[leaf.span].stem,
                                detail::Format("podAntiAffinity of the running pod {}", *pod));
    }
  }
  for (auto& [key, own] : uses)
    TermTranslator(gangs[std::get<std::size_t>(key)], std::get<std::size_t>(key), std::move(own),
                   out)
        .Honour();
}

}  // namespace gangfit::manifests
