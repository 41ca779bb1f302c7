// Parts of GPUs: where the limits and annotations of docs/wire.md stand in Kubernetes objects.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/model.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";

// One device plugin's way to share cards.
struct GpuFormat {
  std::string_view name;      // of its wire format
  std::string_view resource;  // of its devices and shares
  std::string_view prefix;    // of the limits that ask for a part
  std::string_view count;     // a limit that asks for whole cards if it stands alone
  std::string_view registration;
  std::string_view allocation;
};

// Returns the annotations that may concern GPUs.
Labels ReadGpuAnnotations(const Field& annotations);

// Returns the format in which a pod asks for shares, or null if it does not. A count alone asks for
// them only if the pod chooses its cards or has been given some.
const GpuFormat* FormatOf(const Resources& requests, const Labels& annotations);

// Returns the format that has cards of this resource or takes this limit as its count, or null.
const GpuFormat* FormatCounting(std::string_view resource);

// Returns the pod's shares, and removes from `requests` the limits that they stand for. `models`
// are those of the format's cards.
absl::StatusOr<std::vector<Share>> TakeShares(const GpuFormat& format, const PodTemplate& pod,
                                              const std::vector<std::string>& models,
                                              Resources& requests);

// Adds the cards that the node registers to its devices. A bad registration is only a warning.
void ReadSharedCards(const Field& annotations, Node& node, std::vector<std::string>& warnings);

// Gives a bound pod its shares and cards. If it asks for some and its annotations do not say which
// it has, this warns and returns their format. Otherwise it returns null.
const GpuFormat* ReadSharesInUse(const Field& root, Pod& pod, std::vector<std::string>& warnings);

}  // namespace gangfit::manifests
