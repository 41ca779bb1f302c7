#include "lib/manifests/dra/claim_specs.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/devices/claims/requests.h"

namespace gangfit::manifests {
namespace {

// Kubernetes allocates no claim that has more.
constexpr std::int32_t kMostDevices = 32;

void AddRequest(const std::string& name, const Field& field, ClaimSpec& spec) {
  const std::string_view mode = field["allocationMode"].TextView();
  const std::int64_t count = field["count"].Integer(0, INT32_MAX).value_or(1);
  if (!mode.empty() && mode != "All" && mode != "ExactCount")
    spec.unread = detail::Format("allocationMode {}", mode);
  if (field["adminAccess"].Bool().value_or(false)) spec.unread = "adminAccess";
  if (!field["capacity"]["requests"].Members().empty())
    spec.unread = "a request for part of a device's capacity";
  spec.requests.push_back({{.name = name,
                            .count = static_cast<std::int32_t>(std::max<std::int64_t>(count, 1)),
                            .all = mode == "All",
                            .tolerations = field["tolerations"].AsTolerations()},
                           field["deviceClassName"].Required().Text(),
                           ReadExpressions(field["selectors"])});
}

}  // namespace

ClaimSpec ClaimSpec::Read(const Field& spec) {
  ClaimSpec read;
  for (const Field& request : spec["devices"]["requests"].Items()) {
    const std::string name = request["name"].Text();
    const std::vector<Field> alternatives = request["firstAvailable"].Items();
    for (const Field& each : alternatives) AddRequest(name + "/" + each["name"].Text(), each, read);
    // The first version has the fields of `exactly` in the request itself.
    if (alternatives.empty())
      AddRequest(name, request["exactly"] ? request["exactly"] : request, read);
  }
  for (const Field& constraint : spec["devices"]["constraints"].Items()) {
    const Field distinct = constraint["distinctAttribute"];
    read.constraints.push_back(
        {(distinct ? distinct : constraint["matchAttribute"].Required()).Text(),
         constraint["requests"].Texts(), static_cast<bool>(distinct)});
  }
  return read;
}

ClaimSpec ClaimSpec::OfCount(const std::string& device_class, std::int32_t count) {
  return {{{{.name = "devices", .count = count}, device_class}}};
}

std::optional<DeviceClaim> ClaimSpec::Resolve(const std::string& prefix, DeviceClasses& classes,
                                              std::vector<Notice>& doubts) const {
  if (!unread.empty()) doubts.push_back({detail::Format("{}, in claim {}", unread, prefix)});
  if (!unread.empty() || requests.empty()) return std::nullopt;
  DeviceClaim claim{.constraints = constraints};
  // These two are of each request with its alternatives.
  std::map<std::string, std::set<std::string>> resources;
  std::map<std::string, std::int64_t> most_devices;
  bool is_known = true;
  for (const Request& each : requests) {
    const DeviceMatch& match = classes.Match(each.device_class, each.expressions);
    for (const Notice& doubt : match.doubts) {
      // For a request for all, one more device can help as well as hurt.
      doubts.emplace_back(doubt).effect = each.request.all ? Effect::kEither : doubt.effect;
    }
    is_known = is_known && !match.attribute.empty();
    DeviceRequest& request = claim.requests.emplace_back(each.request);
    request.name = prefix + "." + request.name;
    request.selector = {{match.attribute, LabelOperator::kExists}};
    const std::string stem(detail::WithoutAlternative(request.name));
    resources[stem].insert(match.resources.begin(), match.resources.end());
    most_devices[stem] =
        std::max(most_devices[stem], request.all ? match.most_on_a_node : request.count);
    if (request.all && !classes.slices().pool_left_out().empty())
      doubts.push_back(
          {"a request for all devices, without pool " + classes.slices().pool_left_out()});
  }
  std::int64_t devices = 0;
  for (const auto& [stem, most] : most_devices) devices += most;
  if (devices > kMostDevices) {
    doubts.push_back({detail::Format("over {} devices, in claim {}", kMostDevices, prefix)});
    return std::nullopt;
  }
  for (DeviceRequest& request : claim.requests) {
    const std::set<std::string>& own =
        resources[std::string(detail::WithoutAlternative(request.name))];
    if (own.size() == 1) request.resource = *own.begin();
  }
  for (DeviceConstraint& constraint : claim.constraints) {
    for (std::string& name : constraint.requests) name.insert(0, prefix + ".");
  }
  return is_known ? std::optional(claim) : std::nullopt;
}

}  // namespace gangfit::manifests
