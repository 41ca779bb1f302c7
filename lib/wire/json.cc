#include "lib/wire/json.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/wire.h"
#include "lib/scenario/document.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/json_writer.h"

namespace gangfit::wire {
namespace {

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

// Parses a call, passes it to `run`, and returns the answer as JSON.
template <typename Run>
absl::StatusOr<std::string> ServeCall(std::string_view json, Run run) {
  const absl::StatusOr<Call> call = ReadJson(json, ReadCall);
  if (!call.ok()) return call.status();
  const auto result = run(*call);
  if (!result.ok()) return result.status();
  return encoding::JsonText(Answer(*result));
}

}  // namespace

absl::StatusOr<std::string> ReadRegistrationJson(std::string_view json) {
  return ServeCall(json, [](const Call& c) { return ReadRegistration(c.format, c.node); });
}

absl::StatusOr<std::string> WriteRegistrationJson(std::string_view json) {
  return ServeCall(json,
                   [](const Call& c) { return WriteRegistration(c.format, c.grant.registered); });
}

absl::StatusOr<std::string> ReadRequestJson(std::string_view json) {
  return ServeCall(json, [](const Call& c) { return ReadRequest(c.format, c.pod, c.models); });
}

absl::StatusOr<std::string> ReadAllocationJson(std::string_view json) {
  return ServeCall(json, [](const Call& c) { return ReadAllocation(c.format, c.pod); });
}

absl::StatusOr<std::string> WriteAllocationJson(std::string_view json) {
  return ServeCall(json, [](const Call& c) { return WriteAllocation(c.format, c.pod, c.grant); });
}

}  // namespace gangfit::wire
