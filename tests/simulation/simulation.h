// Seeded runs of a host against the device inventory and the ledger. docs/development.md has the
// method.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gangfit::simulation {

enum class Invariant {
  kOneOwner,       // no device is granted while it is another pod's
  kRulesHold,      // a grant keeps its hard rules, by fresh facts
  kNoLeak,         // once every pod has gone, every healthy device can be placed
  kOutdatedFacts,  // facts of an earlier node, version or generation are refused
};

class Violation : public std::runtime_error {
 public:
  Violation(Invariant invariant, const std::string& what)
      : std::runtime_error(what), invariant_(invariant) {}
  [[nodiscard]] Invariant invariant() const { return invariant_; }

 private:
  Invariant invariant_;
};

// A deliberate mistake of the host, to show that an invariant can fail.
enum class Fault {
  kNone,
  kCallsFailedUndoFreed,
  kForgetsRules,
  kNeverSettlesDoubts,
  kRestampsUpdates,
};

struct Tally {
  std::int64_t events = 0;
  std::map<std::string_view, std::int64_t> kinds;  // a run lists all that it expects, from 0
};

// Both throw Violation, or std::runtime_error for a status that the API rules out. `tally` then
// says how far they came.

// One thread. Equal arguments give equal runs.
void RunEvents(std::uint64_t seed, std::int64_t events, Fault fault, Tally& tally);
// Several schedulers, a provider and a reader on one cluster at once.
void RunThreads(std::uint64_t seed, std::int64_t events, Tally& tally);

}  // namespace gangfit::simulation
