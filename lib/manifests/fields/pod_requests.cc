#include "lib/manifests/fields/pod_requests.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "gangfit/model.h"
#include "lib/scenario/billionths.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// Kubernetes reads amounts in billionths, fills in the defaults, and stores each amount rounded up
// to thousandths. Only a pod's total is rounded to whole units.
using Billionths = std::map<std::string, absl::int128>;
constexpr std::string_view kCpu = "cpu";  // the one that Resources has in thousandths
constexpr std::int64_t kThousandth = 1'000'000;

Billionths AsWritten(const Field& list) {
  Billionths amounts;
  for (const Field& entry : list.Members()) {
    const auto amount = ParseBillionths(entry.key(), entry.Required().Text());
    if (amount.ok()) {
      amounts.emplace(entry.key(), *amount);
    } else {
      entry.Refuse(amount.status());
    }
  }
  return amounts;
}

Billionths RoundedToStore(Billionths amounts) {
  for (auto& [name, amount] : amounts)
    amount = (amount + kThousandth - 1) / kThousandth * kThousandth;
  return amounts;
}

Billionths AsStored(const Field& list) { return RoundedToStore(AsWritten(list)); }

// Returns a container's requests, with its limits in place of those that are missing.
Billionths RequestsAsWritten(const Field& resources) {
  Billionths requests = AsWritten(resources["requests"]);
  requests.merge(AsWritten(resources["limits"]));
  return requests;
}

Billionths RequestsAsStored(const Field& resources) {
  return RoundedToStore(RequestsAsWritten(resources));
}

Billionths LimitsAsWritten(const Field& resources) { return AsWritten(resources["limits"]); }

// Takes the amounts to add up from a container's `resources`.
using AmountsReader = Billionths (*)(const Field& resources);

void AddTo(Billionths& total, const Billionths& more) {
  for (const auto& [name, amount] : more) total[name] += amount;
}

void RaiseTo(Billionths& total, const Billionths& floor) {
  for (const auto& [name, amount] : floor) total[name] = std::max(total[name], amount);
}

bool IsResizeRefused(const Field& status) {
  const std::vector<Field> conditions = status["conditions"].Items();
  return std::any_of(conditions.begin(), conditions.end(), [](const Field& condition) {
    return condition["type"].TextView() == "PodResizePending" &&
           condition["reason"].TextView() == "Infeasible";
  });
}

// While a pod or a container is being shrunk in place, it still has the size in its `status`.
void ApplyResize(Billionths& requests, const Field& status, bool resize_refused) {
  if (!status["resources"]) return;
  if (resize_refused) requests.clear();  // it will never get its spec
  RaiseTo(requests, AsStored(status["resources"]["requests"]));
  RaiseTo(requests, AsStored(status["allocatedResources"]));
}

Billionths ContainerAmounts(AmountsReader read, const Field& container,
                            const std::vector<Field>& statuses, bool resize_refused) {
  Billionths requests = read(container["resources"]);
  for (const Field& status : statuses) {
    if (status["name"].TextView() == container["name"].TextView())
      ApplyResize(requests, status, resize_refused);
  }
  return requests;
}

// Returns what the containers need at their peak. Without `status`, it goes by the spec alone.
Billionths PeakOfContainers(AmountsReader read, const Field& spec,
                            const std::optional<Field>& status) {
  const bool resize_refused = status && IsResizeRefused(*status);
  const auto statuses = [&](std::string_view key) {
    return status ? (*status)[key].Items() : std::vector<Field>();
  };
  Billionths total;
  for (const Field& container : spec["containers"].Items())
    AddTo(total, ContainerAmounts(read, container, statuses("containerStatuses"), resize_refused));
  // Init containers run one at a time, each beside the sidecars that were started before it.
  Billionths sidecars;
  Billionths init_peak;
  for (const Field& container : spec["initContainers"].Items()) {
    if (container["restartPolicy"].TextView() == "Always") {
      const Billionths requests =
          ContainerAmounts(read, container, statuses("initContainerStatuses"), resize_refused);
      AddTo(total, requests);
      AddTo(sidecars, requests);
    } else {
      Billionths requests = ContainerAmounts(read, container, {}, false);  // it cannot be resized
      AddTo(requests, sidecars);
      RaiseTo(init_peak, requests);
    }
  }
  RaiseTo(total, init_peak);
  return total;
}

bool IsHugePages(std::string_view name) { return name.starts_with("hugepages-"); }

// Returns the pod-level requests with the API server's defaults, which a template lacks.
Billionths PodLevelRequests(const Field& spec) {
  Billionths requests = AsWritten(spec["resources"]["requests"]);
  Billionths limits = AsWritten(spec["resources"]["limits"]);
  if (requests.empty() && limits.empty()) return {};
  // Huge pages are never overcommitted, so their limit is their request. For the rest, a limit
  // stands in only where no container asks.
  for (const auto& [name, amount] : PeakOfContainers(LimitsAsWritten, spec, std::nullopt)) {
    if (IsHugePages(name) && !requests.contains(name)) limits.emplace(name, amount);
  }
  for (const auto& [name, amount] : PeakOfContainers(RequestsAsWritten, spec, std::nullopt)) {
    if (!IsHugePages(name) && !limits.empty()) requests.emplace(name, amount);
  }
  requests.merge(limits);
  std::erase_if(requests, [](const auto& entry) { return !IsPodLevel(entry.first); });
  return requests;
}

}  // namespace

bool IsPodLevel(std::string_view name) {
  return name == kCpu || name == "memory" || IsHugePages(name);
}

Resources EffectiveRequests(const Field& spec, const Field& status) {
  Billionths total = RoundedToStore(PodLevelRequests(spec));
  if (!total.empty()) {
    // The status also has the resources that only containers ask for, which are counted below.
    Billionths resized = total;
    ApplyResize(resized, status, IsResizeRefused(status));
    for (auto& [name, amount] : total) amount = resized[name];
  }
  total.merge(PeakOfContainers(RequestsAsStored, spec, status));
  AddTo(total, AsStored(spec["overhead"]));
  Resources requests;
  for (const auto& [name, billionths] : total) {
    const absl::int128 thousandths = billionths / kThousandth;
    const absl::int128 amount = name == kCpu ? thousandths : (thousandths + 999) / 1000;
    if (amount > std::numeric_limits<std::int64_t>::max()) {
      spec.Refuse("the pod's {} adds up to more than the limit of 2^63-1", name);
    } else {
      requests.emplace(name, static_cast<std::int64_t>(amount));
    }
  }
  return requests;
}

}  // namespace gangfit::manifests
