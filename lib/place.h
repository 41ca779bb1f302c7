#pragma once

#include "gangfit/detail/place/place_context.h"

namespace gangfit::detail {

// Returns the context in which a session places a valid gang.
PlaceContext ContextOf(Replica& replica, Overlay& overlay, const Gang& gang,
                       const PlaceOptions& options);

}  // namespace gangfit::detail
