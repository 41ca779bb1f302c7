// What a Kubernetes PodSpec means for placement.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/document.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::manifests {

// A rule that bears on where pods may go, and that a plan does not honour.
struct IgnoredRule {
  Field field;
  std::string rule;  // its short name
};
using IgnoredRules = std::vector<IgnoredRule>;

// The room that the scheduler counts for a pod. `status` may be absent, as it is for a template.
Resources EffectiveRequests(const Field& spec, const Field& status);

// Sets the requests, selector, affinity and tolerations of `leaf`, and returns the other rules.
IgnoredRules ReadPodTemplate(const Field& spec, Group& leaf);

// Adds the annotations by which a pod asks its scheduler for devices or a topology.
void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored);

// Adds the keys of `map` that are not `known`. Each is misspelt or newer than this reader, and
// either way it may be a constraint.
void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored);

// The required anti-affinity of running pods, which also keeps new pods away from them.
class Repulsions {
 public:
  void Add(const std::string& pod, const std::string& name_space, const Field& spec);

  // Names a running pod that may repel a new one with these labels. Labels whose keys begin with
  // `open_prefix` are not known yet, and are taken to match.
  [[nodiscard]] std::optional<std::string> Find(const std::string& name_space, const Labels& labels,
                                                std::string_view open_prefix) const;

 private:
  struct Term {
    std::string pod;
    std::vector<std::string> namespaces;  // empty: any
    AffinityTerm selector;
  };
  std::map<std::string, Term> terms_;  // by their content, since replicas repeat them
};

}  // namespace gangfit::manifests
