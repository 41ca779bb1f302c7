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
  std::int64_t devices = 0;
  for (const Field& request : spec["devices"]["requests"].Items()) {
    const std::string name = request["name"].Text();
    const std::vector<Field> alternatives = request["firstAvailable"].Items();
    for (const Field& each : alternatives) AddRequest(name + "/" + each["name"].Text(), each, read);
    // The first version has the fields of `exactly` in the request itself.
    if (alternatives.empty())
      AddRequest(name, request["exactly"] ? request["exactly"] : request, read);
    devices +=
        std::max_element(
            read.requests.end() - std::max<std::ptrdiff_t>(std::ssize(alternatives), 1),
            read.requests.end(),
            [](const Request& a, const Request& b) { return a.request.count < b.request.count; })
            ->request.count;
  }
  if (devices > kMostDevices)
    read.unread = detail::Format("a claim of over {} devices", kMostDevices);
  for (const Field& constraint : spec["devices"]["constraints"].Items()) {
    const Field distinct = constraint["distinctAttribute"];
    read.constraints.push_back(
        {(distinct ? distinct : constraint["matchAttribute"].Required()).Text(),
         constraint["requests"].Texts(), static_cast<bool>(distinct)});
  }
  return read;
}

ClaimSpec ClaimSpec::OfCount(const std::string& device_class, std::int32_t count) {
  ClaimSpec spec{{{{.name = "devices", .count = count}, device_class}}};
  if (count > kMostDevices)
    spec.unread = detail::Format("a claim of over {} devices", kMostDevices);
  return spec;
}

std::optional<DeviceClaim> ClaimSpec::Resolve(const std::string& prefix, DeviceClasses& classes,
                                              std::vector<Notice>& doubts) const {
  if (!unread.empty()) doubts.push_back({detail::Format("{}, in claim {}", unread, prefix)});
  if (!unread.empty() || requests.empty()) return std::nullopt;
  DeviceClaim claim{.constraints = constraints};
  std::map<std::string, std::set<std::string>> resources;  // of each request with its alternatives
  bool is_known = true;
  for (const Request& each : requests) {
    const DeviceMatch& match = classes.Match(each.device_class, each.expressions);
    for (const Notice& doubt : match.doubts) {
      // A request for all would also need the devices that are not listed.
      doubts.emplace_back(doubt).effect =
          each.request.all && MayAdmit(doubt.effect) ? Effect::kEither : doubt.effect;
    }
    is_known = is_known && !match.attribute.empty();
    DeviceRequest& request = claim.requests.emplace_back(each.request);
    request.name = prefix + "." + request.name;
    request.selector = {{match.attribute, LabelOperator::kExists}};
    resources[std::string(detail::WithoutAlternative(request.name))].insert(match.resources.begin(),
                                                                            match.resources.end());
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
