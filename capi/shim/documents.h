// The JSON inputs of the C ABI. These throw BadInput or std::bad_alloc.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "capi/shim/records.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/ledger.h"
#include "gangfit/scenario.h"
#include "lib/scenario/claims_reader.h"
#include "lib/scenario/document.h"
#include "lib/scenario/reader.h"

namespace gangfit::capi {

// Returns the value, or throws its error with `name` before it.
template <typename T>
T OrRefuse(absl::StatusOr<T> read, std::string_view name) {
  if (!read.ok()) Refuse("{}: {}", name, detail::CauseOf(read.status()));
  return *std::move(read);
}

// Reads a scenario that may have only these keys.
inline Scenario ReadPart(std::string_view json, std::string_view name,
                         std::initializer_list<std::string_view> keys) {
  const auto read = [&](const Field& root) {
    root.AllowOnly(keys);
    return ReadScenario(root);
  };
  return OrRefuse(ReadJson(json, read), name);
}

inline std::vector<Topology> ReadTopologies(std::string_view json) {
  return ReadPart(json, "topologies_json", {"format", "topologies"}).topologies;
}

inline PoolSetup ReadPoolSetup(std::string_view json, std::string_view name) {
  return ReadPart(json, name, {"format", "pools", "queues", "fairShare"}).pool_setup;
}

inline void ReadSharing(std::string_view json, Changes& changes) {
  Scenario scenario =
      ReadPart(json, "sharing_json", {"format", "partitionTables", "templateTables", "mix"});
  changes.partition_tables = std::move(scenario.partition_tables);
  changes.template_tables = std::move(scenario.template_tables);
  changes.mix = std::move(scenario.mix);
}

inline std::vector<DeviceClaim> ReadClaimsJson(std::string_view json) {
  return OrRefuse(ReadJson(json, reading::ReadDeviceClaims), "claims_json");
}

inline DeviceSettings ReadDeviceSettings(std::string_view json) {
  const auto read = [](const Field& root) {
    root.AllowOnly({"providers", "maxAgeNs", "maxClockSkewNs", "keepPartialFabrics",
                    "holdTimeoutNs", "bindTimeoutNs", "releaseTimeoutNs"});
    DeviceSettings settings;
    for (const Field& entry : root["providers"].Items()) {
      entry.AllowOnly({"name", "resources"});
      settings.providers.push_back({entry["name"].Text(), entry["resources"].Texts()});
    }
    settings.keep_partial_fabrics = root["keepPartialFabrics"].Bool().value_or(false);
    const auto set = [&](absl::Duration& duration, std::string_view key) {
      if (const auto given = root[key].Integer()) duration = absl::Nanoseconds(*given);
    };
    set(settings.max_age, "maxAgeNs");
    set(settings.max_clock_skew, "maxClockSkewNs");
    if (root["holdTimeoutNs"].Integer() != 0) set(settings.hold_timeout, "holdTimeoutNs");
    set(settings.bind_timeout, "bindTimeoutNs");
    set(settings.release_timeout, "releaseTimeoutNs");
    return settings;
  };
  return OrRefuse(ReadJson(json, read), "device_settings_json");
}

// The arguments of Cluster::Reconcile.
struct Observation {
  std::string provider;
  std::vector<Allocation> observed;
};

inline Observation ReadObservation(std::string_view json) {
  const auto read = [](const Field& root) {
    root.AllowOnly({"provider", "observed"});
    Observation observation{root["provider"].Text()};
    for (const Field& entry : root["observed"].Items()) {
      entry.AllowOnly({"pod", "node", "devices", "state", "reservation"});
      Allocation& fact = observation.observed.emplace_back(Allocation{
          entry["pod"].Required().Text(), entry["node"].Text(), entry["devices"].AsDeviceUses()});
      const Field state = entry["state"];
      if (state.TextView() == Name(AllocationState::kUnreconciled))
        fact.state = AllocationState::kUnreconciled;
      if (state && state.TextView() != Name(fact.state))
        state.Refuse("must be Allocated or Unreconciled");
    }
    return observation;
  };
  return OrRefuse(ReadJson(json, read), "json");
}

}  // namespace gangfit::capi
