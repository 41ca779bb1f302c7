// For destructors that undo work. An exception may leave a change half made, which is unsafe to
// undo. Nor is there a need: the session or cluster that the exception leaves is lost.
#pragma once

#include <exception>

namespace gangfit::detail {

// A member by which a scope guard tells whether an exception is what destroys it.
class Unwinding {
 public:
  // Returns whether an exception that was thrown since this object was made is still in flight.
  [[nodiscard]] bool HasBegun() const { return std::uncaught_exceptions() > exceptions_; }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace gangfit::detail
