// Fails each allocation of a Place in turn. The solver then leaves its masks and pods on the
// session's indexes, so that session must refuse all else, and the next must not get those indexes.
#include <cstdint>
#include <string>

#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "gangfit/session.h"
#include "tests/fuzz/scarcity.h"
#include "tests/fuzz/trail.h"

namespace gangfit::fuzz {
namespace {

Session Open(Cluster& cluster) { return cluster.OpenSession().value(); }

// Returns whether memory ran out.
bool CheckRecovery(std::int64_t failing) {
  Cluster cluster;
  const Changes nodes{.nodes = {{.name = "a", .allocatable = {{"gpu", 3}}},
                                {.name = "b", .allocatable = {{"gpu", 3}}},
                                {.name = "c", .allocatable = {{"gpu", 3}}}}};
  Expect(cluster.Update(nodes).ok(), "the nodes are valid");
  const Gang gang{{.name = "g",
                   .groups = {{.name = "large", .pods = 2, .requests = {{"gpu", 2}}},
                              {.name = "small", .pods = 2, .requests = {{"gpu", 1}}}}}};
  const PlaceOptions masked{.masks = {{.deny = {"a"}}}};
  const auto answer = [&] { return ToJson(Open(cluster).Place(gang, masked).value()); };
  const std::string usual = answer();

  bool has_run_out = false;
  {
    Session session = Open(cluster);
    {
      const ScopedScarcity scope({failing, failing});
      has_run_out = absl::IsResourceExhausted(session.Place(gang, masked).status());
    }
    Expect(absl::IsResourceExhausted(session.Place(gang).status()) == has_run_out,
           "a session that ran out of memory keeps saying so");
  }
  Expect(answer() == usual, "the next session gives the usual plan", std::to_string(failing));
  return has_run_out;
}

}  // namespace
}  // namespace gangfit::fuzz

int main() {
  bool has_run_out = false;
  std::int64_t failing = 0;
  do {
    has_run_out = gangfit::fuzz::CheckRecovery(failing) || has_run_out;
  } while (++failing < gangfit::fuzz::AllocationsInLastScope());
  return has_run_out ? 0 : 1;
}
