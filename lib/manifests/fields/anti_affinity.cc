#include "lib/manifests/fields/anti_affinity.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/fields/selectors.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// An empty list stands for all namespaces.
bool IsInNamespaces(const PodLabels& labels, const std::vector<std::string>& namespaces) {
  return namespaces.empty() || std::find(namespaces.begin(), namespaces.end(),
                                         labels.Text(kNamespaceKey)) != namespaces.end();
}

}  // namespace

void RunningAntiAffinity::Add(const std::string& pod, const PodLabels& labels, const Field& spec) {
  for (const Field& field : spec["affinity"]["podAntiAffinity"][kRequiredAffinity].Items()) {
    const Field selector = field["labelSelector"];
    if (!selector) continue;  // selects no pod
    // An old pod can keep a selector that would be refused today.
    Term term{.pod = pod,
              .selector = ReadUncheckedSelector(selector),
              .key = field["topologyKey"].Text()};
    if (!field["namespaceSelector"]) {
      term.namespaces = field["namespaces"].Texts();
      if (term.namespaces.empty()) term.namespaces = {labels.Text(kNamespaceKey)};
    }
    std::string content = term.key + ";";
    for (const std::string& name : term.namespaces) content += name + ",";
    for (const LabelRequirement& requirement : term.selector) {
      content += detail::Format(";{} {}", requirement.key, static_cast<int>(requirement.op));
      for (const std::string& value : requirement.values) content += "," + value;
    }
    Term& known = terms_.emplace(std::move(content), std::move(term)).first->second;
    const bool is_selected =
        labels.Matches(known.selector) && IsInNamespaces(labels, known.namespaces);
    if (!is_selected && std::exchange(known.is_mutual, false)) known.pod = pod;
  }
}

std::optional<std::string> RunningAntiAffinity::Find(const PodLabels& labels,
                                                     const std::vector<PodTerm>& own) const {
  for (const auto& entry : terms_) {
    const Term& term = entry.second;
    if (!IsInNamespaces(labels, term.namespaces)) continue;
    const auto is_same = [&](const PodTerm& each) {
      return term.is_mutual && each.repels && each.key == term.key &&
             each.selector == term.selector;
    };
    if (labels.Matches(term.selector) && std::none_of(own.begin(), own.end(), is_same))
      return term.pod;
  }
  return std::nullopt;
}

}  // namespace gangfit::manifests
