// One question for the solver, and the ways to ask it.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "gangfit/cluster.h"
#include "tests/support/must.h"

namespace gangfit::test {

struct Problem {
  Changes cluster;  // from nothing
  Gang gang;
  PlaceOptions options;
};

// A session on a new cluster that holds just this.
inline Session Open(const Changes& contents) {
  Cluster cluster;
  Must(cluster.Update(contents));
  return Must(cluster.OpenSession());
}

// The seeds of a random test: 1 to `count`, unless GANGFIT_SEED gives another first one or
// GANGFIT_SEEDS another count. The sanitizers, which are some forty times as slow, get fewer.
inline std::vector<std::uint64_t> Seeds(std::uint64_t count) {
#ifdef GANGFIT_SANITIZED
  count = 1 + count / 32;
#endif
  const auto setting = [](const char* name, std::uint64_t otherwise) -> std::uint64_t {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::stoull(text);
  };
  std::vector<std::uint64_t> seeds(setting("GANGFIT_SEEDS", count));
  std::uint64_t next = setting("GANGFIT_SEED", 1);
  for (std::uint64_t& seed : seeds) seed = next++;
  return seeds;
}

}  // namespace gangfit::test
