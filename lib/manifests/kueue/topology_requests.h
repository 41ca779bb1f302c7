// What a pod set asks of Kueue's topology, by its annotations or in a Workload.
#pragma once

#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/label_topologies.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// The same request in either spelling. Each field may be absent.
struct TopologyRequest {
  Field required;
  Field preferred;
  Field slice_level;
  Field slice_size;
  Field layers;  // a list, which an annotation has as JSON
  Field group;

  static TopologyRequest OfAnnotations(const Field& annotations, Blueprint& blueprint,
                                       Source& source);
  static TopologyRequest OfWorkload(const Field& request);

  // Gives the set its levels and its slices. A set whose pods all run needs no topology in the
  // input.
  void ApplyTo(PodSet& set, Blueprint& blueprint, const LabelTopologies& topologies,
               const Collection& out) const;
};

}  // namespace gangfit::manifests
