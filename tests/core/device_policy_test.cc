// The annotation by which a pod asks for connected devices.
#include <string>
#include <vector>

#include "gangfit/inventory.h"
#include "tests/core/edit.h"
#include "tests/core/provided_cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

constexpr const char* kPolicy =
    R"({"requirements": [{"resource": {"extendedResourceName": "x.io/gpu"}, "mode": "hard"}],
        "fabric": {"mode": "soft"}})";

TEST_CASE("A device policy is read") {
  CHECK(Must(ParseDevicePolicy(kPolicy)) ==
        DevicePolicy{{{"x.io/gpu", DeviceRule::kRequired}}, DeviceRule::kPreferred});
  CHECK(Must(ParseDevicePolicy(R"({"requirements": [
            {"resource": {"extendedResourceName": "x.io/gpu"}, "mode": "soft"},
            {"resource": {"extendedResourceName": "x.io/nic"}, "mode": "hard"}]})")) ==
        DevicePolicy{{{"x.io/gpu", DeviceRule::kPreferred}, {"x.io/nic", DeviceRule::kRequired}}});
}

TEST_CASE("An invalid device policy is refused by its cause") {
  const auto also = [](const std::string& resource) {
    return R"([{"resource": {"extendedResourceName": ")" + resource + R"("}, "mode": "hard"}, )";
  };
  const std::vector<Edit> edits = {
      {kPolicy, "{}", "requirement"},
      {kPolicy, R"({"requirements": []})", "requirement"},
      {kPolicy, "hard", "JSON"},
      {"x.io/gpu", "cpu", "cpu"},
      {"x.io/gpu", "memory", "memory"},
      {"x.io/gpu", "", "extendedResourceName"},
      {"[", also("x.io/gpu"), "x.io/gpu"},
      {"[", also("x.io/nic"), "fabric"},
      {"hard", "firm", "firm"},
      {"soft", "Soft", "Soft"},
      {"fabric", "fabrik", "fabrik"},
      {R"("mode": "hard")", R"("mood": "hard")", "mood"},
      {R"("mode": "soft")", R"("mode": "soft", "tier": 1)", "tier"},
      {"extendedResourceName", "claimName", "claimName"},
  };
  for (const Edit& edit : edits) {
    CAPTURE(edit.to);
    CheckFailed(ParseDevicePolicy(edit.Of(kPolicy)).status(), kBadInput, edit.cause);
  }
}

}  // namespace
}  // namespace gangfit::test
