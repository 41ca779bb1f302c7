// A gang with every copy of every group written out, and the labels of each leaf copy's pods.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workload.h"

namespace gangfit::manifests {

// One copy of a group. The leaf copies below it are [first, end) of its gang's `leaves`.
struct CopySpan {
  const Group* group = nullptr;
  std::string stem;
  std::string path;  // with no "[0]"
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t parent = 0;  // among the gang's spans
};

// One copy of a leaf, with the labels that its pods will have.
struct LeafCopy {
  std::size_t span = 0;
  const PodTemplate* pod = nullptr;  // null if it gets no pod
  PodLabels labels;
};

// It borrows the root and the workload, and stops once it has more than kMostCopies leaf copies.
struct ExpandedGang {
  static constexpr std::size_t kMostCopies = 2'048;  // pairs of them are compared

  ExpandedGang(const Group& root, const Workload& workload) {
    std::vector<std::int64_t> numbers;
    Add({&root}, workload, numbers);
  }

  [[nodiscard]] bool is_truncated() const { return leaves.size() > kMostCopies; }
  [[nodiscard]] const CopySpan& SpanOf(std::size_t leaf) const { return spans[leaves[leaf].span]; }

  std::vector<CopySpan> spans;  // parents first
  std::vector<LeafCopy> leaves;

 private:
  void Add(const CopySpan& span, const Workload& workload, std::vector<std::int64_t>& numbers) {
    const std::size_t at = spans.size();
    spans.emplace_back(span).first = leaves.size();
    if (span.group->groups.empty()) {
      LeafCopy& leaf = leaves.emplace_back(LeafCopy{at});
      if (const auto found = workload.leaves.find(span.stem); found != workload.leaves.end())
        leaf = {at, found->second.pod.get(), found->second.labels(numbers)};
    }
    for (const Group& child : span.group->groups) {
      for (numbers.push_back(0); numbers.back() < child.replicas && !is_truncated();
           ++numbers.back())
        Add({.group = &child,
             .stem = ChildPath(span.stem, child.name),
             .path = ChildPath(span.path, CopyName(child.name, numbers.back())),
             .parent = at},
            workload, numbers);
      numbers.pop_back();
    }
    spans[at].end = leaves.size();
  }
};

}  // namespace gangfit::manifests
