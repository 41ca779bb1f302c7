// The copies of each gang's leaves with their labels, and the pods that each affinity term selects.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"

namespace gangfit::manifests {

// One copy of a group. The leaf copies below it are [first, end) of its gang's `leaves`.
struct CopySpan {
  Group* group = nullptr;
  std::string stem;
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t parent = 0;  // among the gang's spans
  std::string topology;    // empty for the first
};

// One copy of a leaf, with the labels that its pods will have.
struct LeafCopy {
  std::size_t span = 0;
  const PodTemplate* pod = nullptr;  // null if it gets no pod
  PodLabels labels;
};

// A workload's gang with every copy of every group written out. It stops once it has more than
// kMostCopies leaf copies.
struct ExpandedGang {
  static constexpr std::size_t kMostCopies = 2'048;  // pairs of them are compared

  explicit ExpandedGang(Workload& own) : workload(&own) {
    std::vector<std::int64_t> numbers;
    Add(own.root(), "", 0, numbers);
  }

  [[nodiscard]] bool is_truncated() const { return leaves.size() > kMostCopies; }

  void Add(Group& group, const std::string& stem, std::size_t parent,
           std::vector<std::int64_t>& numbers) {
    const std::size_t at = spans.size();
    spans.push_back({&group, stem, leaves.size(), 0, parent,
                     group.topology.empty() && at > 0 ? spans[parent].topology : group.topology});
    if (group.groups.empty()) {
      LeafCopy& leaf = leaves.emplace_back(LeafCopy{at});
      if (const auto found = workload->leaves.find(stem); found != workload->leaves.end()) {
        leaf.pod = found->second.pod.get();
        leaf.labels = found->second.labels(numbers);
        leaf.labels.Add(kNamespaceKey, workload->name_space);
        for (const std::string& port : leaf.pod->ports) leaf.labels.Add(port, "");
      }
    }
    for (Group& child : group.groups) {
      for (numbers.push_back(0); numbers.back() < child.replicas && !is_truncated();
           ++numbers.back())
        Add(child, ChildPath(stem, child.name), at, numbers);
      numbers.pop_back();
    }
    spans[at].end = leaves.size();
  }

  Workload* workload;
  std::vector<CopySpan> spans;  // parents first
  std::vector<LeafCopy> leaves;
};

// The pods that one term selects, once the labels of the pods that have the term are filled in.
struct Selection {
  bool is_exact = true;  // no label that it reads differs within a leaf
  std::map<std::size_t, std::vector<std::size_t>> pending;  // leaf copies, by gang
  std::vector<Pod*> running;
  std::set<std::pair<std::size_t, std::size_t>>
      term_owners;  // the gangs and leaf copies that have the term
};

// Finds and caches the selections of terms. A new one costs by the leaf copies of all gangs and the
// distinct label sets of the running pods.
class Selections {
 public:
  Selections(const std::vector<ExpandedGang>& gangs, Collection& out) : gangs_(&gangs) {
    for (std::size_t i = 0; i < out.pod_labels.size(); ++i) {
      Pod& pod = out.pods.values[i];
      if (out.pod_labels[i] != nullptr && pod.state != PodState::kDone)
        running_[out.pod_labels[i]].push_back(&pod);
    }
  }

  // Returns what the term selects for pods with the labels `own`, beside a text that is equal for
  // terms that mean the same.
  std::pair<const std::string, Selection>& Of(const PodTerm& term, const PodLabels& own) {
    AffinityTerm selector = term.selector;
    for (const std::string& key : term.same_labels) {
      if (own.Find(key)) selector.push_back({key, LabelOperator::kIn, {own.Text(key)}});
    }
    for (const std::string& key : term.other_labels) {
      if (own.Find(key)) selector.push_back({key, LabelOperator::kNotIn, {own.Text(key)}});
    }
    if (!term.any_namespace)
      selector.push_back(
          {std::string(kNamespaceKey), LabelOperator::kIn,
           term.namespaces.empty() ? std::vector{own.Text(kNamespaceKey)} : term.namespaces});
    std::string text = detail::Format("{} {}", term.repels ? "apart by" : "near by", term.key);
    for (const LabelRequirement& rule : selector)
      text += detail::Format("; {} {} {}", rule.key, static_cast<int>(rule.op),
                             absl::StrJoin(rule.values, ","));
    const auto [entry, added] = known_.try_emplace(text);
    if (added) Fill(selector, entry->second);
    return *entry;
  }

 private:
  void Fill(const AffinityTerm& selector, Selection& selection) const {
    for (std::size_t gang = 0; gang < gangs_->size(); ++gang) {
      const std::vector<LeafCopy>& leaves = (*gangs_)[gang].leaves;
      for (std::size_t i = 0; i < leaves.size(); ++i) {
        if (leaves[i].pod == nullptr || !leaves[i].labels.Matches(selector)) continue;
        selection.pending[gang].push_back(i);
        for (const LabelRequirement& rule : selector)
          selection.is_exact = selection.is_exact &&
                               (rule.values.empty() || leaves[i].labels.Find(rule.key) != kVaries);
      }
    }
    for (const auto& [labels, pods] : running_) {
      if (labels->Matches(selector))
        selection.running.insert(selection.running.end(), pods.begin(), pods.end());
    }
  }

  const std::vector<ExpandedGang>* gangs_;
  std::unordered_map<const PodLabels*, std::vector<Pod*>> running_;
  std::map<std::string, Selection> known_;
};

}  // namespace gangfit::manifests
