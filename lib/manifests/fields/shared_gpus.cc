#include "lib/manifests/fields/shared_gpus.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/wire.h"

namespace gangfit::manifests {
namespace {

// HAMi's cards are the same devices that a plain request for a GPU gets whole. gpushare registers
// its cards by the node's resources alone.
constexpr std::array<GpuFormat, 3> kGpuFormats = {{
    {"volcano-vgpu", "volcano-vgpu", "volcano.sh/vgpu-", "", "volcano.sh/node-vgpu-register",
     "volcano.sh/vgpu-ids-new"},
    {"volcano-gpushare", "volcano-gpushare", "volcano.sh/gpu-memory", "volcano.sh/gpu-number", "",
     "volcano.sh/gpu-index"},
    {"hami-nvidia", kNvidiaGpu, "nvidia.com/gpu", kNvidiaGpu, "hami.io/node-nvidia-register",
     "hami.io/vgpu-devices-allocated"},
}};

// Any other name with the prefix, such as the time-sliced "nvidia.com/gpu.shared", is a plain
// resource.
bool AsksForAPart(const GpuFormat& format, std::string_view limit) {
  constexpr std::array<std::string_view, 8> kEndings = {
      "", "number", "memory", "memory-percentage", "-percentage", "cores", "mem", "mem-percentage"};
  return limit != format.count && limit.starts_with(format.prefix) &&
         std::find(kEndings.begin(), kEndings.end(), limit.substr(format.prefix.size())) !=
             kEndings.end();
}

void RemoveLimits(const GpuFormat& format, Resources& requests) {
  std::erase_if(requests, [&](const auto& request) {
    return request.first == format.count || AsksForAPart(format, request.first);
  });
}

WirePod ToWire(const std::vector<Container>& containers, Labels annotations) {
  WirePod pod{std::move(annotations)};
  for (const Container& container : containers) {
    // A sidecar runs beside the others, so it cannot reuse their cards as an init container does.
    const bool ends_first = container.is_init && !container.is_sidecar;
    (ends_first ? pod.init_limits : pod.limits).push_back(container.limits);
  }
  return pod;
}

}  // namespace

Labels ReadGpuAnnotations(const Field& annotations) {
  Labels kept;
  for (const Field& annotation : annotations.Members()) {
    const std::string_view key = annotation.key();
    if (key.find("gpu") != std::string_view::npos || key == "nvidia.com/numa-bind")
      kept.emplace(key, annotation.Text());
  }
  return kept;
}

const GpuFormat* FormatOf(const Resources& requests, const Labels& annotations) {
  for (const GpuFormat& format : kGpuFormats) {
    const bool names_cards =
        std::any_of(annotations.begin(), annotations.end(), [&](const auto& annotation) {
          const std::string& key = annotation.first;
          return key == format.allocation ||
                 (format.count == kNvidiaGpu && absl::StrContains(key, "use-gpu") &&
                  key.starts_with("nvidia.com/"));
        });
    for (const auto& [name, amount] : requests) {
      if (AsksForAPart(format, name) || (name == format.count && names_cards)) return &format;
    }
  }
  return nullptr;
}

const GpuFormat* FormatCounting(std::string_view resource) {
  for (const GpuFormat& format : kGpuFormats) {
    if (format.resource == resource || format.count == resource) return &format;
  }
  return nullptr;
}

absl::StatusOr<std::vector<Share>> TakeShares(const GpuFormat& format, const PodTemplate& pod,
                                              const std::vector<std::string>& models,
                                              Resources& requests) {
  RemoveLimits(format, requests);
  auto shares = ReadRequest(format.name, ToWire(pod.containers, pod.gpu_annotations), models);
  if (!shares.ok()) return shares;
  for (Share& share : *shares) share.resource = format.resource;
  return shares;
}

void ReadSharedCards(const Field& annotations, Node& node, std::vector<std::string>& warnings) {
  for (const GpuFormat& format : kGpuFormats) {
    const bool is_registered = format.registration.empty()
                                   ? node.allocatable.contains(std::string(format.prefix))
                                   : static_cast<bool>(annotations[format.registration]);
    if (!is_registered) continue;
    auto cards = ReadRegistration(format.name, {annotations.AsLabels(), node.allocatable});
    if (!cards.ok()) {
      const Field where =
          format.registration.empty() ? annotations : annotations[format.registration];
      warnings.push_back(
          where.Describe(detail::CauseOf(cards.status()) + "; the node takes no vGPU pod"));
      cards.emplace();
    }
    for (Device& card : *cards)
      node.devices.emplace_back(std::move(card)).resource = format.resource;
    // HAMi advertises each card once for each tenant that it may have.
    if (format.resource == format.count)
      node.allocatable[std::string(format.count)] = std::ssize(*cards);
  }
}

const GpuFormat* ReadSharesInUse(const Field& root, Pod& pod, std::vector<std::string>& warnings) {
  const auto is_a_gpu = [](const auto& request) { return absl::StrContains(request.first, "gpu"); };
  if (std::none_of(pod.requests.begin(), pod.requests.end(), is_a_gpu)) return nullptr;
  Labels annotations = ReadGpuAnnotations(root["metadata"]["annotations"]);
  const GpuFormat* const format = FormatOf(pod.requests, annotations);
  if (format == nullptr) return nullptr;
  RemoveLimits(*format, pod.requests);
  absl::StatusOr<WireHolding> holding =
      ReadAllocation(format->name, ToWire(ReadContainers(root["spec"]), std::move(annotations)));
  if (!holding.ok()) {
    warnings.push_back(root["metadata"].Describe(detail::CauseOf(holding.status()) +
                                                 "; its node takes no vGPU pod"));
    return format;
  }
  pod.shares = std::move(holding->shares);
  for (Share& share : pod.shares) share.resource = format->resource;
  pod.devices.insert(pod.devices.end(), holding->devices.begin(), holding->devices.end());
  return nullptr;
}

}  // namespace gangfit::manifests
