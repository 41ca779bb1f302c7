// For a caller that copies each plan and drops it, as the C ABI does.
#pragma once

#include "gangfit/plan.h"
#include "gangfit/session.h"

namespace gangfit::detail {

// Gives plans back to their session. It is a struct so that Session can name it as a friend.
struct Recycler {
  // Lets the session's next plan reuse this one's memory. Allocating the nodes' names anew is a
  // quarter of the time of a large placement.
  static void Take(Session& session, Plan plan) noexcept;
};

}  // namespace gangfit::detail
