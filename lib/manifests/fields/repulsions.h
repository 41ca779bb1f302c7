// The anti-affinity of running pods.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// The required anti-affinity of running pods, which also keeps new pods away from them.
class Repulsions {
 public:
  void Add(const std::string& pod, const PodLabels& labels, const Field& spec);

  // Names a running pod that may repel a new one with these labels, and that the new one's own
  // terms do not keep it from.
  [[nodiscard]] std::optional<std::string> Find(const PodLabels& labels,
                                                const std::vector<PodTerm>& own) const;
  [[nodiscard]] bool empty() const { return terms_.empty(); }

 private:
  struct Term {
    std::string pod;
    std::vector<std::string> namespaces;  // empty: any
    AffinityTerm selector;
    std::string key;
    bool is_mutual = true;  // it selects all who have it
  };
  std::map<std::string, Term> terms_;  // by their content, since replicas repeat them
};

}  // namespace gangfit::manifests
