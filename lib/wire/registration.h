// A node's devices, as its device plugin registers them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/wire.h"
#include "lib/scenario/document.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/spelling.h"
#include "lib/wire/format.h"
#include "lib/wire/text.h"

namespace gangfit::wire {

// The most tenants that a card may register. Cards of gpushare, which has no limit, get this many.
inline constexpr auto kMostTenants = static_cast<std::int32_t>(limits::kDeviceTenants);

inline std::vector<Device> ReadGpushareNode(const WireFormat& format, const WireNode& node,
                                            Faults& faults) {
  const std::int64_t total = FindAmount(node.capacity, format.memory).value_or(0);
  const std::int64_t count = faults.CheckRange(
      format.count, FindAmount(node.capacity, format.count).value_or(0), 0, limits::kNodeDevices);
  std::vector<Device> devices;
  if (total == 0 || count == 0) return devices;
  const std::int64_t each = faults.CheckRange(format.memory, total / count, 1, kMostMebibytes);
  for (std::int64_t i = 0; i < count; ++i) {
    devices.push_back({.id = std::to_string(i),
                       .resource = format.name,
                       .memory = each * kMebibyte,
                       .slots = kMostTenants});
  }
  for (const auto id :
       SplitNonEmpty(FindAnnotation(node.annotations, kUnhealthyIds).value_or(""), ',')) {
    const std::int64_t index = faults.Number(kUnhealthyIds, id, 0, limits::kNodeDevices);
    if (index < count) devices[static_cast<std::size_t>(index)].healthy = false;
  }
  return devices;
}

inline WireNode WriteGpushareNode(const WireFormat& format, const std::vector<Device>& devices,
                                  Faults& faults) {
  WireNode node{.capacity = {{format.count, std::ssize(devices)}, {format.memory, 0}}};
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    if (device.id != std::to_string(i) || device.memory != devices[0].memory)
      faults.Add(device.id, "gpushare's cards are numbered from 0 and have equal memory");
    node.capacity[format.memory] += device.memory / kMebibyte;
    if (device.healthy) continue;
    std::string& ids = node.annotations[std::string(kUnhealthyIds)];
    ids.append(ids.empty() ? "" : ",").append(device.id);
  }
  return node;
}

inline std::string_view MigLayoutsOf(std::string_view type) {
  if (Contains(type, "A100") && Contains(type, "40GB")) return "volcano-a100-40";
  if (Contains(type, "A100") && Contains(type, "80GB")) return "volcano-a100-80";
  return Contains(type, "A30") ? "volcano-a30" : "";
}

// A record is "uuid,split,MiB,type,healthy" and, from newer device plugins, ",mode".
inline Device ReadVgpuCard(const WireFormat& format, std::string_view record, Faults& faults) {
  const std::string where = RecordName(format.registration, record);
  const std::vector<std::string_view> fields = Split(record, ',');
  if (fields.size() != 5 && fields.size() != 6) {
    faults.Add(where, "it has {} fields, and not 5 or 6", fields.size());
    return {};
  }
  if (fields[4] != "true" && fields[4] != "false")
    faults.Add(where, "its health is neither true nor false");
  Device device{
      .id = std::string(fields[0]),
      .resource = format.name,
      .healthy = fields[4] == "true",
      .model = std::string(fields[3]),
      .memory = faults.Number(where, fields[2], 1, kMostMebibytes) * kMebibyte,
      .slots = static_cast<std::int32_t>(faults.Number(where, fields[1], 1, kMostTenants))};
  if (fields.size() == 6 && fields[5] == "mig") {
    device.templates = MigLayoutsOf(device.model);
    device.model += kMigSuffix;
    if (device.templates.empty()) faults.Add(where, "no MIG layouts are known for its type");
  }
  return device;
}

inline std::string WriteVgpuCards(const std::vector<Device>& devices, Faults& faults) {
  std::string text;
  for (const Device& device : devices) {
    text += detail::Format("{},{},{},{},{},{}:", device.id, device.slots, device.memory / kMebibyte,
                           faults.CheckField(device.id, TypeOf(device.model)), device.healthy,
                           device.templates.empty() ? "hami-core" : "mig");
  }
  return text;
}

// HAMi leaves out each false and 0. It states facts, so other keys can be passed over.
inline std::vector<Device> ReadHamiCards(const WireFormat& format, const Field& root) {
  std::vector<Device> devices;
  for (const Field& entry : root.Items()) {
    if (entry["mode"].TextView() == "mig") entry["mode"].Refuse("HAMi's MIG mode is not supported");
    devices.push_back({
        .id = entry["id"].Required().Text(),
        .resource = format.name,
        .domain = entry["custominfo"]["NetworkID"].Text(),
        .healthy = entry["health"].Bool().value_or(false),
        .model = entry["type"].Text(),
        .memory = entry["devmem"].Required().Integer(1, kMostMebibytes).value_or(0) * kMebibyte,
        .slots = static_cast<std::int32_t>(
            entry["count"].Required().Integer(1, kMostTenants).value_or(0)),
        .templates = format.family == Family::kAscend ? format.name : "",
    });
  }
  return devices;
}

// Before it wrote JSON, HAMi had records of "uuid,split,MiB,cores,type,numa,healthy", and later
// with ",index,mode".
inline Device ReadOlderHamiCard(const WireFormat& format, std::string_view record, Faults& faults) {
  const std::string where = RecordName(format.registration, record);
  const std::vector<std::string_view> fields = Split(record, ',');
  if (fields.size() != 7 && fields.size() != 9) {
    faults.Add(where, "it has {} fields, and not 7 or 9", fields.size());
    return {};
  }
  if (fields[6] != "true" && fields[6] != "false")
    faults.Add(where, "its health is neither true nor false");
  if (fields.size() == 9 && fields[8] == "mig")
    faults.Add(where, "HAMi's MIG mode is not supported");
  return {.id = std::string(fields[0]),
          .resource = format.name,
          .healthy = fields[6] == "true",
          .model = std::string(fields[4]),
          .memory = faults.Number(where, fields[2], 1, kMostMebibytes) * kMebibyte,
          .slots = static_cast<std::int32_t>(faults.Number(where, fields[1], 1, kMostTenants))};
}

inline std::string WriteHamiCards(const WireFormat& format, const std::vector<Device>& devices,
                                  Faults& faults) {
  auto cards = encoding::Json::List();
  for (const Device& device : devices) {
    encoding::Json card = {{"id", device.id},       {"index", cards.items().size()},
                           {"count", device.slots}, {"devmem", device.memory / kMebibyte},
                           {"type", device.model},  {"health", device.healthy}};
    if (format.family == Family::kHami) {
      card["devcore"] = 100;
      card["mode"] = "hami-core";
    } else if (!device.domain.empty()) {
      card["custominfo"]["NetworkID"] =
          faults.Number(device.id, device.domain, 0, limits::kNodeDevices);
    }
    cards.push_back(std::move(card));
  }
  return encoding::JsonText(cards);
}

// Adds a fault if there are too many devices, or an id is repeated or could not be written in an
// allocation.
inline void CheckIds(std::string_view where, const std::vector<Device>& devices, Faults& faults) {
  if (std::ssize(devices) > limits::kNodeDevices)
    faults.Add(where, "it is above the limit of {} devices", limits::kNodeDevices);
  std::set<std::string_view> ids;
  for (const Device& device : devices) {
    if (!ids.insert(faults.CheckField(where, device.id)).second)
      faults.Add(where, "the id {} is repeated", spelling::Quote(device.id));
  }
}

inline std::vector<Device> ReadNode(const WireFormat& format, const WireNode& node,
                                    Faults& faults) {
  if (format.family == Family::kGpushare) return ReadGpushareNode(format, node, faults);
  const std::string_view text = FindAnnotation(node.annotations, format.registration).value_or("");
  std::vector<Device> devices;
  if (format.family == Family::kVgpu) {
    for (const auto record : SplitNonEmpty(text, ':'))
      devices.push_back(ReadVgpuCard(format, record, faults));
  } else if (format.family == Family::kHami && text.find_first_of("[{") == std::string_view::npos) {
    for (const auto record : SplitNonEmpty(text, ':'))
      devices.push_back(ReadOlderHamiCard(format, record, faults));
  } else if (!text.empty()) {
    auto read = ReadJson(text, [&](const Field& root) { return ReadHamiCards(format, root); });
    if (read.ok()) {
      devices = *std::move(read);
    } else {
      faults.Add(format.registration, std::string(read.status().message()));
    }
  }
  CheckIds(format.registration, devices, faults);
  return devices;
}

// Writes the registration, and reads it back to refuse devices that the format cannot state.
inline WireNode WriteNode(const WireFormat& format, const std::vector<Device>& devices,
                          Faults& faults) {
  CheckIds("devices", devices, faults);
  WireNode node;
  if (format.family == Family::kGpushare) {
    node = WriteGpushareNode(format, devices, faults);
  } else {
    node.annotations[format.registration] = format.family == Family::kVgpu
                                                ? WriteVgpuCards(devices, faults)
                                                : WriteHamiCards(format, devices, faults);
  }
  const std::vector<Device> read = ReadNode(format, node, faults);
  for (std::size_t i = 0; i < devices.size() && faults.ok(); ++i) {
    if (i >= read.size() || !devices[i].partitions.empty() ||
        read[i].templates != devices[i].templates)
      faults.Add(devices[i].id, "this format cannot state its memory or its table");
  }
  return node;
}

}  // namespace gangfit::wire
