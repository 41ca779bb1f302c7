// The functions of gangfit/wire.h.
#include "gangfit/wire.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "lib/scenario/spelling.h"
#include "lib/wire/allocation.h"
#include "lib/wire/format.h"
#include "lib/wire/registration.h"
#include "lib/wire/request.h"
#include "lib/wire/text.h"

namespace gangfit::wire {
namespace {

// Looks the format up, and returns `convert(format, inputs..., faults)` or its first fault.
template <typename Convert, typename... Inputs>
auto ConvertInFormat(std::string_view name, Convert convert, const Inputs&... inputs)
    -> absl::StatusOr<decltype(convert(WireFormat(), inputs..., std::declval<Faults&>()))> {
  using Result = decltype(convert(WireFormat(), inputs..., std::declval<Faults&>()));
  return detail::Guarded([&]() -> absl::StatusOr<Result> {
    Faults faults;
    if (const std::optional<WireFormat> format = FindFormat(name)) {
      auto result = convert(*format, inputs..., faults);
      if (faults.ok()) return result;
    }
    faults.Add("format", spelling::Quote(name) + " is unknown");  // unless there is a fault already
    return faults.status();
  });
}

}  // namespace
}  // namespace gangfit::wire

namespace gangfit {

absl::StatusOr<std::vector<Device>> ReadRegistration(std::string_view format,
                                                     const WireNode& node) {
  return wire::ConvertInFormat(format, wire::ReadNode, node);
}

absl::StatusOr<WireNode> WriteRegistration(std::string_view format,
                                           const std::vector<Device>& devices) {
  return wire::ConvertInFormat(format, wire::WriteNode, devices);
}

absl::StatusOr<std::vector<Share>> ReadRequest(std::string_view format, const WirePod& pod,
                                               const std::vector<std::string>& models) {
  return wire::ConvertInFormat(format, wire::ReadShares, pod, models);
}

absl::StatusOr<WireHolding> ReadAllocation(std::string_view format, const WirePod& pod) {
  return wire::ConvertInFormat(format, wire::ReadHolding, pod);
}

absl::StatusOr<Labels> WriteAllocation(std::string_view format, const WirePod& pod,
                                       const WireGrant& grant) {
  return wire::ConvertInFormat(format, wire::WriteGrant, pod, grant);
}

}  // namespace gangfit
