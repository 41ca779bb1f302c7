#include "lib/manifests/kai/fractions.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/shared_gpus.h"

namespace gangfit::manifests {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

bool AsksForAPart(const PodLabels& labels) {
  return labels.Find("@gpu-fraction") || labels.Find("@gpu-memory");
}

struct Part {
  Share share;
  bool is_rounded = false;  // up, to a whole percent
};

// Returns nothing if the annotations are not numbers in their ranges.
std::optional<Part> PartOf(const PodLabels& labels) {
  Part part{{.resource = std::string(kNvidiaGpu)}};
  const std::string count = labels.Text("@gpu-fraction-num-devices");
  if (!count.empty() && (!absl::SimpleAtoi(count, &part.share.count) || part.share.count < 1 ||
                         part.share.count > limits::kPodShares))
    return std::nullopt;
  double fraction = 0;
  std::int32_t memory = 0;
  if (absl::SimpleAtod(labels.Text("@gpu-fraction"), &fraction) && fraction > 0 && fraction <= 1) {
    constexpr double kRounding = 1e-9;
    part.share.memory_percent =
        std::max(1, static_cast<std::int32_t>(std::ceil(100 * fraction - kRounding)));
    part.is_rounded = *part.share.memory_percent > 100 * fraction + kRounding;
  } else if (absl::SimpleAtoi(labels.Text("@gpu-memory"), &memory) && memory > 0) {
    part.share.memory = memory * kMebibyte;
  } else {
    return std::nullopt;
  }
  return part;
}

// Returns the names of the cards that a tenant or a reservation pod is on.
std::vector<std::string> CardsOf(const PodLabels& labels) {
  std::vector<std::string> cards;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    const bool names_one = key == "runai-gpu-group" || key.starts_with("runai-gpu-group/");
    if (names_one && std::count(cards.begin(), cards.end(), value) == 0) cards.emplace_back(value);
  });
  return cards;
}

// The label is in MiB, or in bytes where a known fault of its writer has struck. KAI takes a node
// without it to have 100 MiB, so that fractions still work.
std::int64_t CardMemoryOf(const Node& node) {
  std::int64_t memory = 0;
  const auto label = node.labels.find("nvidia.com/gpu.memory");
  if (label == node.labels.end() || !absl::SimpleAtoi(label->second, &memory) || memory <= 0)
    memory = 100;
  return (memory < kMebibyte ? memory : memory / kMebibyte) * kMebibyte;
}

// Lists the node's GPUs, and gives each of its pods theirs. A reservation pod only keeps a card for
// its tenants, so it gives that up if they are in the input.
void ListCards(Node& node, const std::vector<std::size_t>& pods, Collection& out) {
  const std::string gpu(kNvidiaGpu);
  const std::int64_t count = std::min(node.allocatable.at(gpu), limits::kNodeDevices);
  for (std::int64_t i = 0; i < count; ++i)
    node.devices.push_back({.id = detail::Format("gpu-{}", i),
                            .resource = gpu,
                            .memory = CardMemoryOf(node),
                            .slots = limits::kDeviceTenants});
  std::int64_t next = 0;
  const auto next_card = [&] { return detail::Format("gpu-{}", next++); };
  std::map<std::string, std::string> shared;  // ids by the cards' names
  for (const std::size_t position : pods) {
    const PodLabels& labels = *out.around.LabelsOf(position);
    if (!AsksForAPart(labels)) continue;
    Pod& pod = out.pods.values[position];
    Share share = PartOf(labels).value_or(Part{{.resource = gpu}}).share;
    std::vector<std::string> cards = CardsOf(labels);
    if (cards.empty()) cards = {"of " + pod.name};
    share.count = static_cast<std::int32_t>(cards.size());
    pod.requests.erase(gpu);
    pod.shares = {share};
    pod.devices.clear();
    for (const std::string& card : cards) {
      if (!shared.contains(card)) shared[card] = next_card();
      pod.devices.push_back({shared[card]});
    }
  }
  for (const std::size_t position : pods) {
    Pod& pod = out.pods.values[position];
    if (!pod.requests.contains(gpu)) continue;
    const std::vector<std::string> reserved = CardsOf(*out.around.LabelsOf(position));
    if (!reserved.empty() && shared.contains(reserved.front())) pod.requests[gpu] = 0;
    for (std::int64_t i = 0; i < std::min(pod.requests[gpu], count); ++i)
      pod.devices.push_back({next_card()});
  }
}

// Gives each leaf that asks for a part its share. Returns whether any does.
bool AddPendingShares(bool can_list, Collection& out) {
  bool is_asked = false;
  for (Workload& workload : out.workloads) {
    for (const auto& [path, leaf] : workload.leaves) {
      const PodLabels labels = leaf.labels(CopyNumbersOf(path));
      if (!AsksForAPart(labels)) continue;
      const std::optional<Part> part = PartOf(labels);
      if (!part || !can_list) {
        workload.NoteRule(path, part
                                    ? "a part of a GPU on nodes that list their GPUs in another way"
                                    : "a gpu-fraction or gpu-memory that is not valid");
        continue;
      }
      if (part->is_rounded)
        workload.NoteRule(path, "a gpu-fraction finer than a percent", Effect::kMayAdmit);
      GroupAt(workload.root(), path).shares.push_back(part->share);
      is_asked = true;
    }
  }
  return is_asked;
}

}  // namespace

void ShareKaiFractions(Collection& out) {
  const std::string gpu(kNvidiaGpu);
  const auto lists_gpus = [&](const Node& node) {
    return std::any_of(node.devices.begin(), node.devices.end(),
                       [&](const Device& device) { return device.resource == gpu; });
  };
  const bool can_list = !out.device_provider.Provides(gpu) &&
                        std::none_of(out.nodes.values.begin(), out.nodes.values.end(), lists_gpus);
  const bool is_asked = AddPendingShares(can_list, out);
  const auto& label_sets = out.around.label_sets;
  if (!can_list || (!is_asked && std::none_of(label_sets.begin(), label_sets.end(), AsksForAPart)))
    return;
  std::unordered_map<std::string_view, std::vector<std::size_t>> pods;  // by node
  for (std::size_t i = 0; i < out.pods.values.size(); ++i) {
    if (out.around.LabelsOf(i) != nullptr && out.pods.values[i].state != PodState::kDone)
      pods[out.pods.values[i].node].push_back(i);
  }
  for (Node& node : out.nodes.values) {
    const std::vector<std::size_t>& own = pods[node.name];
    const bool has_tenant = std::any_of(own.begin(), own.end(), [&](std::size_t pod) {
      return AsksForAPart(*out.around.LabelsOf(pod));
    });
    if ((is_asked || has_tenant) && node.allocatable.contains(gpu)) ListCards(node, own, out);
  }
}

}  // namespace gangfit::manifests
