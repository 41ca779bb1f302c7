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

// The required anti-affinity terms of running pods. Kubernetes also keeps new pods away from a pod
// whose term selects them.
class RunningAntiAffinity {
 public:
  // Records the terms in the spec of one running pod.
  void Add(const std::string& pod, const PodLabels& labels, const Field& spec);

  // Returns the name of a running pod that may repel a new pod with these labels, unless the new
  // pod's `own` terms keep the two apart already. It costs by the distinct terms.
  [[nodiscard]] std::optional<std::string> Find(const PodLabels& labels,
                                                const std::vector<PodTerm>& own) const;
  [[nodiscard]] bool empty() const { return terms_.empty(); }

 private:
  struct Term {
    std::string pod;
    std::vector<std::string> namespaces;  // empty: any
    AffinityTerm selector;
    std::string key;
    bool is_mutual = true;  // it selects every pod that has it
  };
  std::map<std::string, Term> terms_;  // by their content, since replicas repeat them
};

}  // namespace gangfit::manifests
