// Which nodes a pod's selectors and tolerations admit, by the core's own filter.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::manifests {

// A copy of some nodes' labels and taints. Their cordons and their room play no part.
class NodeRules {
 public:
  explicit NodeRules(const std::vector<Node>& nodes);

  // Returns for each node whether the leaf's selector, affinity and tolerations admit it.
  [[nodiscard]] std::vector<bool> Admitting(const Group& leaf) const;
  // Returns the names of the nodes that meet one of the terms, whatever their taints.
  [[nodiscard]] std::vector<std::string> Meeting(const std::vector<AffinityTerm>& terms) const;

 private:
  struct Records;
  std::shared_ptr<const Records> records_;
};

// Adds a selector and tolerations to each leaf of the group. A leaf that selects another value for
// one of those labels is left with no node.
void AddNodeRules(const Labels& selector, const std::vector<Toleration>& tolerations, Group& group);

inline Toleration EveryTaint() { return {.op = TolerationOperator::kExists}; }

}  // namespace gangfit::manifests
