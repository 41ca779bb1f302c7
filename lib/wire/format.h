// The names that each wire format uses.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gangfit::wire {

// The formats of one family differ only in their names.
enum class Family : std::uint8_t { kGpushare, kVgpu, kHami, kAscend };

// The keys of the annotations and limits of one format. A key that the format lacks is empty.
struct WireFormat {
  Family family = Family::kGpushare;
  std::string name;
  std::string type;  // in an allocation's records

  std::string registration;  // on a node

  // A container's limits.
  std::string count;
  std::string memory;
  std::string percent;
  std::string cores;

  // A pod's annotations.
  std::string ids;
  std::string deny_ids;
  std::string mode;
  std::string allocated;
  std::string to_allocate;   // the same, for the device plugin to use up
  std::string stamp_prefix;  // of the node, times and phase of a bind
};

inline constexpr std::string_view kUnhealthyIds = "volcano.sh/gpu-unhealthy-ids";

// A share can select devices only by model or id, so the model of a card in MIG mode ends in this.
inline constexpr std::string_view kMigSuffix = " (MIG)";

inline std::string_view TypeOf(std::string_view model) {
  if (model.ends_with(kMigSuffix)) model.remove_suffix(kMigSuffix.size());
  return model;
}

inline std::string_view ModeOf(std::string_view model) {
  return model.ends_with(kMigSuffix) ? "mig" : "hami-core";
}

// HAMi's device plugins take a pod's records by position: one place for each init container, and
// then one for each other container.
inline bool ListsEveryContainer(const WireFormat& format) {
  return format.family == Family::kHami || format.family == Family::kAscend;
}

inline WireFormat AscendFormat(std::string_view name, const std::string& chip) {
  return {.family = Family::kAscend,
          .name = std::string(name),
          .type = chip,
          .registration = "hami.io/node-register-" + chip,
          .count = "huawei.com/" + chip,
          .memory = "huawei.com/" + chip + "-memory",
          .ids = "hami.io/use-" + chip + "-uuid",
          .deny_ids = "hami.io/no-use-" + chip + "-uuid",
          .allocated = "hami.io/" + chip + "-devices-allocated",
          .to_allocate = "hami.io/" + chip + "-devices-to-allocate",
          .stamp_prefix = "hami.io/"};
}

// Returns nothing if no format has that name.
inline std::optional<WireFormat> FindFormat(std::string_view name) {
  if (name == "volcano-gpushare") {
    return WireFormat{.family = Family::kGpushare,
                      .name = std::string(name),
                      .count = "volcano.sh/gpu-number",
                      .memory = "volcano.sh/gpu-memory",
                      .allocated = "volcano.sh/gpu-index"};
  }
  if (name == "volcano-vgpu") {
    return WireFormat{.family = Family::kVgpu,
                      .name = std::string(name),
                      .type = "NVIDIA",
                      .registration = "volcano.sh/node-vgpu-register",
                      .count = "volcano.sh/vgpu-number",
                      .memory = "volcano.sh/vgpu-memory",
                      .percent = "volcano.sh/vgpu-memory-percentage",
                      .cores = "volcano.sh/vgpu-cores",
                      .ids = "volcano.sh/vgpu-use-gpuuuid",
                      .deny_ids = "volcano.sh/vgpu-nouse-gpuuuid",
                      .mode = "volcano.sh/vgpu-mode",
                      .allocated = "volcano.sh/vgpu-ids-new",
                      .to_allocate = "volcano.sh/devices-to-allocate",
                      .stamp_prefix = "volcano.sh/"};
  }
  if (name == "hami-nvidia") {
    return WireFormat{.family = Family::kHami,
                      .name = std::string(name),
                      .type = "NVIDIA",
                      .registration = "hami.io/node-nvidia-register",
                      .count = "nvidia.com/gpu",
                      .memory = "nvidia.com/gpumem",
                      .percent = "nvidia.com/gpumem-percentage",
                      .cores = "nvidia.com/gpucores",
                      .ids = "nvidia.com/use-gpuuuid",
                      .deny_ids = "nvidia.com/nouse-gpuuuid",
                      .mode = "nvidia.com/vgpu-mode",
                      .allocated = "hami.io/vgpu-devices-allocated",
                      .to_allocate = "hami.io/vgpu-devices-to-allocate",
                      .stamp_prefix = "hami.io/"};
  }
  // Each is named as its built-in table of sizes.
  constexpr std::array<std::pair<std::string_view, const char*>, 7> kChips = {{
      {"ascend-310p", "Ascend310P"},
      {"ascend-910a", "Ascend910A"},
      {"ascend-910b2", "Ascend910B2"},
      {"ascend-910b3", "Ascend910B3"},
      {"ascend-910b4", "Ascend910B4"},
      {"ascend-910b4-1", "Ascend910B4-1"},
      {"ascend-910c", "Ascend910C"},
  }};
  for (const auto& [table, chip] : kChips) {
    if (name == table) return AscendFormat(name, chip);
  }
  return std::nullopt;
}

}  // namespace gangfit::wire
