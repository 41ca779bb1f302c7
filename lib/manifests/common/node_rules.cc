#include "lib/manifests/common/node_rules.h"

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/packed_labels.h"
#include "gangfit/detail/state/node_filter.h"
#include "gangfit/detail/state/records.h"
#include "lib/manifests/fields/pod_spec.h"

namespace gangfit::manifests {

struct NodeRules::Records {
  std::vector<detail::NodeRecord> nodes;
};

NodeRules::NodeRules(const std::vector<Node>& nodes) {
  Records records;
  detail::LabelPacker packer;
  for (const Node& node : nodes) {
    Labels labels = node.labels;
    labels[std::string(kNodeNameLabel)] = node.name;
    records.nodes.push_back({{node.name, packer.Pack(labels)}, false, node.taints});
  }
  records_ = std::make_shared<const Records>(std::move(records));
}

std::vector<bool> NodeRules::Admitting(const Group& leaf) const {
  const detail::NodeFilter filter = detail::NodeFilter::Of(leaf);
  std::vector<bool> admitted;
  for (const detail::NodeRecord& node : records_->nodes)
    admitted.push_back(!detail::RejectionOf(filter, node));
  return admitted;
}

std::vector<std::string> NodeRules::Meeting(const std::vector<AffinityTerm>& terms) const {
  const std::vector<bool> meets =
      Admitting({.node_affinity = terms, .tolerations = {EveryTaint()}});
  std::vector<std::string> names;
  for (std::size_t i = 0; i < meets.size(); ++i) {
    if (meets[i]) names.push_back(records_->nodes[i].name);
  }
  return names;
}

void AddNodeRules(const Labels& selector, const std::vector<Toleration>& tolerations,
                  Group& group) {
  for (Group& child : group.groups) AddNodeRules(selector, tolerations, child);
  if (!group.groups.empty()) return;
  for (const auto& [key, value] : selector) {
    if (group.node_selector.emplace(key, value).first->second != value)
      group.node_affinity = {{{key, LabelOperator::kIn, {value}}}};
  }
  group.tolerations.insert(group.tolerations.end(), tolerations.begin(), tolerations.end());
}

}  // namespace gangfit::manifests
