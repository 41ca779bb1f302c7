// Turns required pod affinity, anti-affinity and host ports into rules that a plan honours.
//
// Kubernetes states these between pairs of pods, and gangfit's rules are on groups. So each gang is
// expanded into its leaf copies, and for each node label and direction a matrix marks the pairs of
// copies that some term links. Then:
// - A group whose copies are each one connected component under affinity gets `required`.
// - A group whose pods, or whose copies, all repel each other gets a spread of one.
// - Terms that select running pods become masks.
// - Gangs that repel each other alike get `exclusive`.
// A link that none of those covers gets a notice.
//
// The matrix is quadratic in a gang's leaf copies, so past ExpandedGang::kMostCopies every term
// gets a notice instead. If no pod has a term, nothing is expanded.
#pragma once

#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Adds the rules, masks and notices to every workload of `out`.
void HonourPodRelations(Collection& out);

}  // namespace gangfit::manifests
