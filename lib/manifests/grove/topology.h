// Grove's topologies and topology constraints, checked as its admission webhook checks them.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Returns the levels, broadest first. In Grove's first design, the ClusterTopology, that is a fixed
// order of names and not the order of the list.
std::vector<Level> ReadGroveLevels(const Field& list, bool first_design);

// Turns each required level that lies within a node, as `numa` does, into the node, and notes it. A
// node label says nothing of a pod's NUMA node, which only the kubelet chooses.
void KeepAboveNuma(Workload& workload, Collection& out);

// What a constraint inherits from those above it.
struct TopologyScope {
  std::string topology;
  // The narrowest levels asked for so far, by position.
  std::size_t required = 0;
  std::size_t preferred = 0;
};

// Reads the constraints of one PodCliqueSet, parents before their children.
class ConstraintReader {
 public:
  // `first_design` names those of `topologies` that came as a ClusterTopology. `stand_in` may be
  // null.
  ConstraintReader(const std::vector<Topology>* topologies,
                   const std::set<std::string>* first_design, const Topology* stand_in)
      : topologies_(topologies), first_design_(first_design), stand_in_(stand_in) {}

  // Sets the levels of `group` and returns the scope of its children. `constraint` may be absent.
  TopologyScope Read(const Field& constraint, TopologyScope scope, Group& group);

  // Names the topology on the finished tree, and adds the first design's automatic preference.
  void Finish(Group& root, std::vector<std::string>& warnings);

 private:
  [[nodiscard]] const Topology* Find(const std::string& name) const;
  [[nodiscard]] std::string ImplicitTopology() const;
  bool ChooseTopology(const Field& constraint, TopologyScope& scope);
  std::string ReadDomain(const Field& domain, std::size_t& narrowest) const;

  const std::vector<Topology>* topologies_;
  const std::set<std::string>* first_design_;
  const Topology* stand_in_;  // for any that is not in the input
  const Topology* chosen_ = nullptr;
  std::vector<std::string> warnings_;
};

}  // namespace gangfit::manifests
