#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/wire.h"
#include "lib/scenario/document.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/spelling.h"
#include "lib/wire/allocation.h"
#include "lib/wire/format.h"
#include "lib/wire/json.h"
#include "lib/wire/registration.h"
#include "lib/wire/request.h"
#include "lib/wire/text.h"

namespace gangfit::wire {
namespace {

template <typename Convert, typename... Inputs>
auto InFormat(std::string_view name, Convert convert, const Inputs&... inputs)
    -> absl::StatusOr<decltype(convert(Format(), inputs..., std::declval<Faults&>()))> {
  using Result = decltype(convert(Format(), inputs..., std::declval<Faults&>()));
  return detail::Guarded([&]() -> absl::StatusOr<Result> {
    Faults faults;
    if (const std::optional<Format> format = FindFormat(name)) {
      auto result = convert(*format, inputs..., faults);
      if (faults.ok()) return result;
    }
    faults.Add("format", spelling::Quote(name) + " is unknown");  // unless there is a fault already
    return faults.status();
  });
}

// The fields of all five calls.
struct Call {
  std::string format;
  WireNode node;
  WirePod pod;
  std::vector<std::string> models;
  WireGrant grant;
};

Call ReadCall(const Field& root) {
  root.AllowOnly(
      {"format", "node", "pod", "models", "registered", "devices", "nodeName", "timeNs"});
  const Field node = root["node"];
  const Field pod = root["pod"];
  node.AllowOnly({"annotations", "capacity"});
  pod.AllowOnly({"annotations", "limits", "initLimits"});
  const auto limits = [](const Field& containers) {
    std::vector<Resources> each;
    for (const Field& item : containers.Items()) each.push_back(item.AsResources(Rounding::kUp));
    return each;
  };
  return {
      .format = root["format"].Required().Text(),
      .node = {node["annotations"].AsLabels(), node["capacity"].AsResources(Rounding::kDown)},
      .pod = {pod["annotations"].AsLabels(), limits(pod["limits"]), limits(pod["initLimits"])},
      .models = root["models"].Texts(),
      .grant = {root["nodeName"].Text(), root["registered"].AsDevices(),
                root["devices"].AsDeviceUses(),
                absl::FromUnixNanos(root["timeNs"].Integer().value_or(0))},
  };
}

using encoding::Json;

template <typename T>
Json ListOf(const std::vector<T>& items) {
  Json list = Json::List();
  for (const T& item : items) list.push_back(encoding::Encode(item));
  return list;
}

Json Answer(const std::vector<Device>& devices) { return {{"registered", ListOf(devices)}}; }
Json Answer(const std::vector<Share>& shares) { return {{"shares", ListOf(shares)}}; }
Json Answer(const Labels& annotations) { return {{"annotations", annotations}}; }
Json Answer(const WireNode& node) {
  return {{"annotations", node.annotations}, {"capacity", node.capacity}};
}
Json Answer(const WireHolding& holding) {
  return {{"shares", ListOf(holding.shares)}, {"devices", ListOf(holding.devices)}};
}

template <typename Run>
absl::StatusOr<std::string> Serve(std::string_view json, Run run) {
  const absl::StatusOr<Call> call = ReadJson(json, ReadCall);
  if (!call.ok()) return call.status();
  const auto result = run(*call);
  if (!result.ok()) return result.status();
  return encoding::JsonText(Answer(*result));
}

}  // namespace

absl::StatusOr<std::string> ReadRegistrationJson(std::string_view json) {
  return Serve(json, [](const Call& c) { return ReadRegistration(c.format, c.node); });
}

absl::StatusOr<std::string> WriteRegistrationJson(std::string_view json) {
  return Serve(json, [](const Call& c) { return WriteRegistration(c.format, c.grant.registered); });
}

absl::StatusOr<std::string> ReadRequestJson(std::string_view json) {
  return Serve(json, [](const Call& c) { return ReadRequest(c.format, c.pod, c.models); });
}

absl::StatusOr<std::string> ReadAllocationJson(std::string_view json) {
  return Serve(json, [](const Call& c) { return ReadAllocation(c.format, c.pod); });
}

absl::StatusOr<std::string> WriteAllocationJson(std::string_view json) {
  return Serve(json, [](const Call& c) { return WriteAllocation(c.format, c.pod, c.grant); });
}

}  // namespace gangfit::wire

namespace gangfit {

absl::StatusOr<std::vector<Device>> ReadRegistration(std::string_view format,
                                                     const WireNode& node) {
  return wire::InFormat(format, wire::ReadNode, node);
}

absl::StatusOr<WireNode> WriteRegistration(std::string_view format,
                                           const std::vector<Device>& devices) {
  return wire::InFormat(format, wire::WriteNode, devices);
}

absl::StatusOr<std::vector<Share>> ReadRequest(std::string_view format, const WirePod& pod,
                                               const std::vector<std::string>& models) {
  return wire::InFormat(format, wire::ReadShares, pod, models);
}

absl::StatusOr<WireHolding> ReadAllocation(std::string_view format, const WirePod& pod) {
  return wire::InFormat(format, wire::ReadHolding, pod);
}

absl::StatusOr<Labels> WriteAllocation(std::string_view format, const WirePod& pod,
                                       const WireGrant& grant) {
  return wire::InFormat(format, wire::WriteGrant, pod, grant);
}

}  // namespace gangfit
