// The devices that a pod was given, as the annotations that its device plugin acts on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/wire.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/spelling.h"
#include "lib/tables.h"
#include "lib/wire/format.h"
#include "lib/wire/registration.h"
#include "lib/wire/request.h"
#include "lib/wire/text.h"

namespace gangfit::wire {

// Adds a fault unless `devices` has as many as the shares ask for, and no share has one twice.
inline void CheckCount(std::string_view where, const std::vector<Share>& asked,
                       const std::vector<DeviceUse>& devices, Faults& faults) {
  std::int64_t count = 0;
  for (const Share& share : asked) count += share.count;
  if (count != std::ssize(devices)) {
    faults.Add(where, "it names {} devices, and the pod asks for {}", devices.size(), count);
    return;
  }
  auto use = devices.begin();
  for (const Share& share : asked) {
    std::set<std::string_view> ids;
    for (std::int32_t i = 0; i < share.count; ++i, ++use) {
      if (!ids.insert(use->id).second)
        faults.Add(where, "one container has {} twice", spelling::Quote(use->id));
    }
  }
}

// An id is "uuid", or in MIG mode "uuid[group-position]".
inline DeviceUse ReadUse(std::string_view where, std::string_view id, Faults& faults) {
  const std::size_t open = id.find('[');
  const std::size_t dash = id.rfind('-');
  if (open == std::string_view::npos || dash == std::string_view::npos || dash < open ||
      !id.ends_with(']'))
    return {.id = std::string(faults.CheckField(where, id))};
  const std::string_view position = id.substr(dash + 1, id.size() - dash - 2);
  return {
      .id = std::string(faults.CheckField(where, id.substr(0, open))),
      .start = static_cast<std::int32_t>(faults.Number(where, position, 0, 63)),
      .template_name = std::string(faults.CheckField(where, id.substr(open + 1, dash - open - 1)))};
}

// Returns the name of the smallest size that has that much memory, or the empty string for the
// whole card.
inline std::string SizeName(const WireFormat& format, std::int64_t memory) {
  const Template* least = nullptr;
  for (const Template& size : BuiltInTemplates(format.name)->sizes) {
    if (size.memory >= memory && (least == nullptr || size.memory < least->memory)) least = &size;
  }
  return least != nullptr ? least->name : "";
}

// Returns the memory of the layout's instance that a use names, if the table has it.
inline std::optional<std::int64_t> InstanceMemory(const TemplateTable& table,
                                                  const DeviceUse& use) {
  for (const Layout& layout : table.layouts) {
    std::int32_t position = layout.name == use.template_name ? use.start.value_or(-1) : -1;
    for (const Template& instance : layout.instances) {
      if (position >= 0 && position < instance.count) return instance.memory;
      position -= instance.count;
    }
  }
  return std::nullopt;
}

// Older records round an 80 GB A100's instance up to whole GiB, which is more than it holds. No
// other built-in table has such an amount at that place, so this returns the instance's own.
inline std::int64_t UnroundedMemory(const DeviceUse& use, std::int64_t memory) {
  constexpr std::int64_t kGibibyte = 1024 * kMebibyte;
  const std::int64_t own =
      InstanceMemory(*BuiltInTemplates("volcano-a100-80"), use).value_or(memory);
  return memory == (own + kGibibyte - 1) / kGibibyte * kGibibyte ? own : memory;
}

// A record is "id,type,MiB,cores". It becomes a share of its own, as the amounts may differ by
// card.
inline void ReadRecord(const WireFormat& format, std::string_view record, WireHolding& holding,
                       Faults& faults) {
  const std::string where = RecordName(format.allocated, record);
  const std::vector<std::string_view> fields = Split(record, ',');
  if (fields.size() != 4) {
    faults.Add(where, "it has {} fields, and not 4", fields.size());
    return;
  }
  const std::int64_t memory = faults.Number(where, fields[2], 0, kMostMebibytes) * kMebibyte;
  const auto cores = static_cast<std::int32_t>(faults.Number(where, fields[3], 0, 100));
  DeviceUse& use = holding.devices.emplace_back(ReadUse(where, fields[0], faults));
  holding.shares.push_back(
      {.resource = format.name, .memory = UnroundedMemory(use, memory), .cores = cores});
  if (format.family == Family::kAscend) use.template_name = SizeName(format, memory);
}

// Returns whether each device of one container's records is also in another's.
inline bool HasNoOtherDevice(std::string_view records, std::string_view others) {
  const auto id_of = [](std::string_view record) { return record.substr(0, record.find(',')); };
  std::set<std::string_view> ids;
  for (const auto record : SplitNonEmpty(others, ':')) ids.insert(id_of(record));
  for (const auto record : SplitNonEmpty(records, ':')) {
    if (!ids.contains(id_of(record))) return false;
  }
  return true;
}

// Reads the records that take room, and returns the shares that they must match.
//
// Writers differ in which empty places they keep, and older ones have no records for init
// containers, so the lists of records go to the containers that ask, in turn.
inline std::vector<Share> ReadRecords(const WireFormat& format, const WirePod& pod,
                                      std::string_view text, WireHolding& holding, Faults& faults) {
  const std::vector<ContainerShare> containers = ContainerShares(format, pod, faults);
  const std::vector<std::string_view> lists = SplitNonEmpty(text, ';');
  const bool has_inits =
      std::ssize(lists) > std::count_if(containers.begin(), containers.end(),
                                        [](const auto& one) { return one.share && !one.is_init; });
  std::vector<std::string_view> list_of(containers.size());
  std::size_t next = 0;
  for (std::size_t i = 0; i < containers.size() && next < lists.size(); ++i) {
    if (containers[i].share && (has_inits || !containers[i].is_init)) list_of[i] = lists[next++];
  }
  const auto read = [&](std::string_view list) {
    for (const auto record : SplitNonEmpty(list, ':')) ReadRecord(format, record, holding, faults);
  };
  std::vector<Share> asked;
  for (std::size_t i = 0; i < containers.size(); ++i) {
    const auto& [share, is_init, lender] = containers[i];
    if (!share || (is_init && !has_inits)) continue;
    if (lender && HasNoOtherDevice(list_of[i], list_of[*lender])) continue;
    asked.push_back(*share);
    read(list_of[i]);
  }
  while (next < lists.size()) read(lists[next++]);
  return asked;
}

inline WireHolding ReadHolding(const WireFormat& format, const WirePod& pod, Faults& faults) {
  std::vector<Share> asked = ReadAmounts(format, pod, faults);
  WireHolding holding;
  if (asked.empty()) return holding;
  const std::string_view text = FindAnnotation(pod.annotations, format.allocated).value_or("");
  if (format.family == Family::kGpushare) {
    holding.shares = asked;
    for (const auto index : SplitNonEmpty(text, ',')) {
      holding.devices.push_back(
          {std::to_string(faults.Number(format.allocated, index, 0, limits::kNodeDevices))});
    }
  } else {
    asked = ReadRecords(format, pod, text, holding, faults);
  }
  CheckCount(format.allocated, asked, holding.devices, faults);
  return holding;
}

// Returns the memory of the size, or of the layout's instance, that a use names.
inline std::int64_t TemplateMemory(const Device& device, const DeviceUse& use, Faults& faults) {
  if (const TemplateTable* table = BuiltInTemplates(device.templates)) {
    if (table->layouts.empty() && use.template_name.empty()) return device.memory;
    for (const Template& size : table->sizes) {
      if (size.name == use.template_name) return size.memory;
    }
    if (const auto memory = InstanceMemory(*table, use)) return *memory;
  }
  faults.Add(use.id, "it has no such template as {} in a built-in table",
             spelling::Quote(use.template_name));
  return 0;
}

inline std::string WriteRecord(const WireFormat& format, const Share& share, const Device& device,
                               const DeviceUse& use, Faults& faults) {
  std::string id(faults.CheckField("devices", use.id));
  std::int64_t mebibytes = device.memory / kMebibyte * share.memory_percent.value_or(100) / 100;
  if (share.memory) mebibytes = *share.memory / kMebibyte;
  if (!device.templates.empty()) mebibytes = TemplateMemory(device, use, faults) / kMebibyte;
  if (use.start && !use.template_name.empty())
    id += detail::Format("[{}-{}]", faults.CheckField("devices", use.template_name), *use.start);
  return detail::Format("{},{},{},{}:", id, format.type, mebibytes, share.cores);
}

inline const Device* FindRegistered(const WireGrant& grant, const std::string& id) {
  const auto found = std::find_if(grant.registered.begin(), grant.registered.end(),
                                  [&](const Device& device) { return device.id == id; });
  return found != grant.registered.end() ? &*found : nullptr;
}

// The grant must have one registered device for each that the pod's shares ask for.
inline std::string WriteRecords(const WireFormat& format, const WirePod& pod,
                                const WireGrant& grant, Faults& faults) {
  GANGFIT_ASSERT(faults.ok() && !grant.devices.empty());
  const std::vector<ContainerShare> containers = ContainerShares(format, pod, faults);
  std::vector<std::ptrdiff_t> first_use;  // by container, in the grant's devices
  std::ptrdiff_t uses = 0;
  for (const auto& [share, is_init, lender] : containers) {
    first_use.push_back(uses);
    if (share && !lender) uses += share->count;
  }
  std::string text;
  for (std::size_t k = 0; k < containers.size(); ++k) {
    const auto& [share, is_init, lender] = containers[k];
    auto use = grant.devices.begin() + first_use[lender.value_or(k)];
    for (std::int32_t i = 0; share && i < share->count; ++i, ++use)
      text += WriteRecord(format, *share, *FindRegistered(grant, use->id), *use, faults);
    if (share || ListsEveryContainer(format)) text += ';';
  }
  if (format.family == Family::kVgpu) text.pop_back();
  return text;
}

inline std::string WriteAscendTemplates(const std::vector<DeviceUse>& devices) {
  auto entries = encoding::Json::List();
  for (const DeviceUse& use : devices) {
    encoding::Json entry = {{"UUID", use.id}};
    if (!use.template_name.empty()) entry["temp"] = use.template_name;
    entries.push_back(std::move(entry));
  }
  return encoding::JsonText(entries);
}

inline Labels WriteGrant(const WireFormat& format, const WirePod& pod, const WireGrant& grant,
                         Faults& faults) {
  CheckCount("devices", ReadAmounts(format, pod, faults), grant.devices, faults);
  for (const DeviceUse& use : grant.devices) {
    if (FindRegistered(grant, use.id) == nullptr)
      faults.Add("devices", "{} is not registered", spelling::Quote(use.id));
  }
  if (grant.time <= absl::UnixEpoch()) faults.Add("timeNs", "it must be set");
  if (!faults.ok() || grant.devices.empty()) return {};
  if (format.family == Family::kGpushare) {
    std::string ids;
    for (const DeviceUse& use : grant.devices) ids.append(ids.empty() ? "" : ",").append(use.id);
    return {{format.allocated, ids},
            {"volcano.sh/predicate-time", std::to_string(absl::ToUnixNanos(grant.time))}};
  }
  const std::string records = WriteRecords(format, pod, grant, faults);
  const std::string seconds = std::to_string(absl::ToUnixSeconds(grant.time));
  Labels annotations = {{format.allocated, records},
                        {format.to_allocate, records},
                        {format.stamp_prefix + "vgpu-node", grant.node},
                        {format.stamp_prefix + "vgpu-time", seconds},
                        {format.stamp_prefix + "bind-time", seconds},
                        {format.stamp_prefix + "bind-phase", "allocating"}};
  if (format.family == Family::kAscend) {
    annotations["predicate-time"] = seconds;
    annotations["huawei.com/" + format.type] = WriteAscendTemplates(grant.devices);
  }
  return annotations;
}

}  // namespace gangfit::wire
