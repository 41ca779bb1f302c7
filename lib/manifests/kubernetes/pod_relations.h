// Turns the affinity and anti-affinity among a gang's own pods into rules that the search knows.
//
// Kubernetes states these between pairs of pods, and gangfit's rules are on groups. So each gang is
// expanded into its leaf copies, and for each node label and direction a matrix marks the pairs of
// copies that some term links. Then:
// - A group whose copies are each one connected component under affinity gets `required`.
// - A group whose pods, or whose copies, all repel each other gets a spread of one.
// - Pending gangs that repel each other alike get `exclusive`.
// PlaceInTurns checks each plan against the terms themselves, so it keeps those that none of these
// rules covers. For any other use they count as ignored.
//
// A pod is also kept from a node where it would clash with a nominated pod.
#pragma once

#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {

// Adds the rules and notices to every workload of `out`, and a topology for each label that they
// use.
void AddRulesForPodTerms(Collection& out);

// The same for the movable gangs of `out`.
void AddRulesForTermsOfMovables(Collection& out);

}  // namespace gangfit::manifests
