// The choices that a manifest's gang leaves open: its flavors, the pods that make up its minimum,
// and how many more its quotas allow.
#pragma once

#include "gangfit/gang.h"
#include "lib/manifests/turns/answer.h"
#include "lib/manifests/turns/turn_placer.h"

namespace gangfit::manifests {

// Returns the best answer over all those choices. It may change the session, which the caller must
// roll back.
Answer PlaceInBestFlavors(TurnPlacer& placer, const GangRequest& request);

}  // namespace gangfit::manifests
