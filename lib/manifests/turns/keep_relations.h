// Places a gang so that it keeps the rules between pods: affinity, spread constraints and ports.
#pragma once

#include "gangfit/gang.h"
#include "lib/manifests/turns/answer.h"
#include "lib/manifests/turns/turn_placer.h"

namespace gangfit::manifests {

// Returns an answer that is undecided if no plan that keeps them was found or ruled out. It may
// change the session, which the caller must roll back.
Answer PlaceKeepingRelations(TurnPlacer& placer, GangRequest request);

}  // namespace gangfit::manifests
