// The pods of the input that each term selects, before any is placed.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/expanded_gang.h"
#include "lib/manifests/fields/pod_terms.h"

namespace gangfit::manifests {

// The pods that one term selects, once the labels of the pods that have the term are filled in.
struct Selection {
  std::string text;      // equal for terms that mean the same
  bool is_exact = true;  // no label that it reads differs within a leaf
  std::map<const ExpandedGang*, std::vector<std::size_t>> pending;    // leaf copies, sorted
  std::set<std::string_view> running;                                 // the gangs of such pods
  std::set<std::pair<const ExpandedGang*, std::size_t>> term_owners;  // leaf copies that have it

  [[nodiscard]] std::vector<std::size_t> LeavesOf(const ExpandedGang* gang) const {
    const auto own = pending.find(gang);
    return own == pending.end() ? std::vector<std::size_t>() : own->second;
  }

  [[nodiscard]] bool HasOthersThan(const ExpandedGang* gang, const std::string& name) const {
    return pending.size() > pending.count(gang) || running.size() > running.count(name);
  }

  // Returns whether it selects just the pending pods that have the term.
  [[nodiscard]] bool IsMutual() const {
    std::size_t selected = 0;
    for (const auto& [gang, leaves] : pending) {
      for (const std::size_t leaf : leaves) {
        if (!term_owners.contains({gang, leaf})) return false;
        ++selected;
      }
    }
    return selected == term_owners.size();
  }
};

// Finds and caches the selections of terms. A new one costs by the leaf copies of all gangs and,
// for affinity, by the distinct label sets of the running pods.
class Selections {
 public:
  // The running pods at the positions in `other_gangs` count as members of those instead of their
  // own.
  Selections(const std::deque<ExpandedGang>& gangs, const Collection& out,
             const std::unordered_map<std::size_t, std::string_view>& other_gangs = {})
      : gangs_(&gangs), out_(&out) {
    for (std::size_t i = 0; i < out.around.pod_labels.size(); ++i) {
      const Pod& pod = out.pods.values[i];
      if (out.around.pod_labels[i] != nullptr && pod.state != PodState::kDone)
        running_[out.around.pod_labels[i]].insert(other_gangs.contains(i) ? other_gangs.at(i)
                                                                          : pod.gang);
    }
  }

  // Returns what the term selects for pods with the labels `own`.
  Selection& Of(const PodTerm& term, const PodLabels& own) {
    const PodSelector selector = term.selector.For(own);
    const std::string text =
        (term.repels ? "apart by " : "near by ") + term.key + " " + selector.Text();
    const auto [entry, added] = known_.try_emplace(text, Selection{text});
    if (added) Fill(selector, !term.repels, entry->second);
    return entry->second;
  }

 private:
  void Fill(const PodSelector& selector, bool with_running, Selection& selection) const {
    const Namespaces& namespaces = out_->around.namespaces;
    for (const ExpandedGang& gang : *gangs_) {
      for (std::size_t i = 0; i < gang.leaves.size(); ++i) {
        const LeafCopy& leaf = gang.leaves[i];
        if (leaf.pod == nullptr || !selector.Matches(leaf.labels, namespaces)) continue;
        selection.pending[&gang].push_back(i);
        selection.is_exact = selection.is_exact && !selector.TellsApart(leaf.labels);
      }
    }
    if (!with_running) return;
    for (const auto& [labels, gangs] : running_) {
      if (selector.Matches(*labels, namespaces))
        selection.running.insert(gangs.begin(), gangs.end());
    }
  }

  const std::deque<ExpandedGang>* gangs_;
  const Collection* out_;
  std::unordered_map<const PodLabels*, std::set<std::string_view>> running_;  // with their gangs
  std::map<std::string, Selection> known_;
};

}  // namespace gangfit::manifests
