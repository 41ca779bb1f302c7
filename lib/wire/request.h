// The shares that a pod asks for, by its limits and annotations.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/limits.h"
#include "gangfit/wire.h"
#include "lib/scenario/spelling.h"
#include "lib/wire/format.h"
#include "lib/wire/text.h"

namespace gangfit::wire {

// Returns the sum of the containers' limits, or the largest init container's if that is more.
inline std::int64_t PodTotal(const WirePod& pod, const std::string& name, std::int64_t most,
                             Faults& faults) {
  const auto of = [&](const Resources& limits) {
    return faults.CheckRange(name, FindAmount(limits, name).value_or(0), 0, most);
  };
  std::int64_t total = 0;
  for (const Resources& limits : pod.limits) total += of(limits);
  for (const Resources& limits : pod.init_limits) total = std::max(total, of(limits));
  return faults.CheckRange(name, total, 0, most);
}

// Under gpushare the whole pod has either memory of one card, or whole cards.
inline std::vector<Share> GpushareAmounts(const WireFormat& format, const WirePod& pod,
                                          Faults& faults) {
  const std::int64_t memory = PodTotal(pod, format.memory, kMostMebibytes, faults);
  const std::int64_t count = PodTotal(pod, format.count, limits::kNodeDevices, faults);
  if (memory > 0 && count > 0) faults.Add(format.count, "it cannot go with " + format.memory);
  if (memory > 0) return {{.resource = format.name, .memory = memory * kMebibyte}};
  if (count == 0) return {};
  return {{.resource = format.name, .count = static_cast<std::int32_t>(count), .cores = 100}};
}

// Returns nothing if the container asks for no device.
inline std::optional<Share> ContainerAmounts(const WireFormat& format, const Resources& limits,
                                             Faults& faults) {
  const auto read = [&](const std::string& name, std::int64_t absent, std::int64_t most) {
    return static_cast<std::int32_t>(
        faults.CheckRange(name, FindAmount(limits, name).value_or(absent), 0, most));
  };
  constexpr std::int32_t kNoPercent = 101;
  const std::int32_t memory = read(format.memory, 0, kMostMebibytes);
  const std::int32_t percent = read(format.percent, kNoPercent, kNoPercent);
  const bool has_percent = percent != kNoPercent && percent > 0;
  const std::int32_t cores = read(format.cores, 0, 100);
  // With no count, Volcano goes by the memory alone.
  const bool asks = FindAmount(limits, format.memory) ||
                    (format.family == Family::kHami && (has_percent || cores > 0));
  Share share{.resource = format.name,
              .count = read(format.count, asks ? 1 : 0, limits::kNodeDevices),
              .cores = cores};
  if (share.count == 0) return std::nullopt;
  // Given both, Volcano takes the percentage and HAMi the amount.
  if (has_percent && (memory == 0 || format.family == Family::kVgpu)) {
    share.memory_percent = percent;
  } else if (memory > 0) {
    share.memory = memory * kMebibyte;
  }
  return share;
}

// One container, in the order of a pod's records.
struct ContainerShare {
  std::optional<Share> share;  // nothing if it asks for no device
  bool is_init = false;
  // For an init container, a later container whose devices have room for it until that one starts.
  // It then takes none of its own.
  std::optional<std::size_t> lender;
};

// Returns whether `small` fits in the room of `large` on any device.
inline bool FitsWithin(const Share& small, const Share& large) {
  if (small.count > large.count || small.cores > large.cores) return false;
  if (large.memory) return small.memory && *small.memory <= *large.memory;
  const std::int32_t percent = large.memory_percent.value_or(100);
  return percent == 100 || (!small.memory && small.memory_percent.value_or(100) <= percent);
}

// Returns the containers that the format has records for. The format must not be gpushare.
inline std::vector<ContainerShare> ContainerShares(const WireFormat& format, const WirePod& pod,
                                                   Faults& faults) {
  std::vector<ContainerShare> containers;
  if (ListsEveryContainer(format)) {
    for (const Resources& limits : pod.init_limits)
      containers.push_back({.share = ContainerAmounts(format, limits, faults), .is_init = true});
  }
  const std::size_t inits = containers.size();
  for (const Resources& limits : pod.limits)
    containers.push_back({.share = ContainerAmounts(format, limits, faults)});
  for (std::size_t i = 0; i < inits; ++i) {
    ContainerShare& init = containers[i];
    for (std::size_t k = inits; init.share && !init.lender && k < containers.size(); ++k) {
      const std::optional<Share>& room = containers[k].share;
      if (room && FitsWithin(*init.share, *room)) init.lender = k;
    }
  }
  return containers;
}

// Returns the pod's shares, without its choice of models and ids.
inline std::vector<Share> ReadAmounts(const WireFormat& format, const WirePod& pod,
                                      Faults& faults) {
  if (format.family == Family::kGpushare) return GpushareAmounts(format, pod, faults);
  std::vector<Share> shares;
  std::int64_t records = 0;  // each is read back as a share
  for (ContainerShare& container : ContainerShares(format, pod, faults)) {
    if (!container.share) continue;
    records += container.share->count;
    if (!container.lender) shares.push_back(*std::move(container.share));
  }
  if (records > limits::kPodShares)
    faults.Add(format.count, "its sum is above the limit of {}", limits::kPodShares);
  return shares;
}

inline std::string UpperCase(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return upper;
}

inline bool ListsType(std::string_view list, std::string_view model) {
  const std::string type = UpperCase(TypeOf(model));
  for (const auto part : SplitNonEmpty(list, ',')) {
    if (Contains(type, UpperCase(part))) return true;
  }
  return false;
}

// Returns those of `models` that the pod takes, or an empty list if it takes any model.
inline std::vector<std::string> AllowedModels(const WireFormat& format, const WirePod& pod,
                                              const std::vector<std::string>& models) {
  if (format.type != "NVIDIA") return {};
  const std::string_view use =
      FindAnnotation(pod.annotations, "nvidia.com/use-gputype").value_or("");
  std::string_view avoid = FindAnnotation(pod.annotations, "nvidia.com/nouse-gputype").value_or("");
  if (!use.empty() && format.family == Family::kVgpu) avoid = "";
  const std::string_view mode = FindAnnotation(pod.annotations, format.mode).value_or("");
  std::vector<std::string> allowed;
  for (const std::string& model : models) {
    if (Contains(model, format.type) && (use.empty() || ListsType(use, model)) &&
        !ListsType(avoid, model) && (mode.empty() || mode == ModeOf(model)))
      allowed.push_back(model);
  }
  if (use.empty() && avoid.empty() && mode.empty() && allowed.size() == models.size()) return {};
  if (allowed.empty()) allowed.emplace_back("(no model matches)");  // an empty list bars nothing
  return allowed;
}

// Adds a fault for each annotation whose rule a share cannot express.
inline void RefuseOtherRules(const WireFormat& format, const WirePod& pod, Faults& faults) {
  struct Rule {
    Family family;
    std::string_view key;
    std::string_view value;
  };
  constexpr std::array<Rule, 3> kRules = {{
      {Family::kVgpu, "volcano.sh/vgpu-podgroup-policy", "spread"},
      {Family::kHami, "nvidia.com/numa-bind", "true"},
      {Family::kAscend, "huawei.com/vnpu-mode", "hami-core"},
  }};
  for (const Rule& rule : kRules) {
    if (rule.family == format.family && FindAnnotation(pod.annotations, rule.key) == rule.value)
      faults.Add(rule.key, spelling::Quote(rule.value) + " is not supported");
  }
}

inline std::vector<Share> ReadShares(const WireFormat& format, const WirePod& pod,
                                     const std::vector<std::string>& models, Faults& faults) {
  const auto ids = [&](const std::string& key) {
    const auto entries = SplitNonEmpty(FindAnnotation(pod.annotations, key).value_or(""), ',');
    return std::vector<std::string>(entries.begin(), entries.end());
  };
  std::vector<Share> shares = ReadAmounts(format, pod, faults);
  if (!shares.empty()) RefuseOtherRules(format, pod, faults);
  for (Share& share : shares) {
    share.models = AllowedModels(format, pod, models);
    share.ids = ids(format.ids);
    share.deny_ids = ids(format.deny_ids);
  }
  return shares;
}

}  // namespace gangfit::wire
