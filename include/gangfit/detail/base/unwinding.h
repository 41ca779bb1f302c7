// For destructors that undo work. An exception may leave a change half made, which is unsafe to
// undo. Nor is there a need: the session or cluster that the exception leaves is lost.
#pragma once

#include <exception>

namespace gangfit::detail {

class Unwinding {
 public:
  // Whether an exception that was thrown in this object's life is still in flight.
  [[nodiscard]] bool HasBegun() const { return std::uncaught_exceptions() > exceptions_; }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace gangfit::detail
