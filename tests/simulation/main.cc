// The simulation's arguments, report and self-check.
#include <array>
#include <cstdint>
#include <exception>
#include <iomanip>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/simulation/simulation.h"

namespace gangfit::simulation {
namespace {

constexpr std::string_view kUsage = R"(Usage: gangfit_simulation MODE SEED EVENTS
  events   one thread, with every kind of failure; a seed always gives the same run
  threads  schedulers, a provider and a reader at once
  faults   hosts with deliberate mistakes, each of which must break its invariant
)";

bool ReportEveryKindHappened(const Tally& tally) {
  bool complete = true;
  for (const auto& [kind, count] : tally.kinds) {
    std::cout << std::setw(10) << count << "  " << kind << (count == 0 ? ": NEVER\n" : "\n");
    complete &= count > 0;
  }
  std::cout << std::setw(10) << tally.events << "  events broke no invariant\n";
  return complete;
}

bool ReportFaultsAreCaught(std::uint64_t seed, std::int64_t events) {
  struct Case {
    std::string_view host;
    Fault fault;
    Invariant broken;
  };
  constexpr std::array<Case, 4> kCases = {{
      {"calls a failed undo freed", Fault::kCallsFailedUndoFreed, Invariant::kOneOwner},
      {"forgets a hard rule", Fault::kForgetsRules, Invariant::kRulesHold},
      {"never settles a doubt", Fault::kNeverSettlesDoubts, Invariant::kNoLeak},
      {"restamps old updates", Fault::kRestampsUpdates, Invariant::kOutdatedFacts},
  }};
  bool all_caught = true;
  for (const auto& [host, fault, broken] : kCases) {
    Tally tally;
    std::cout << "a host that " << host << ": ";
    try {
      RunEvents(seed, events, fault, tally);
      std::cout << "NOT CAUGHT\n";
      all_caught = false;
    } catch (const Violation& violation) {
      std::cout << "after " << tally.events << " events, " << violation.what() << '\n';
      all_caught &= violation.invariant() == broken;
    }
  }
  return all_caught;
}

int Main(const std::vector<std::string>& arguments) {
  const std::string mode = arguments.size() == 3 ? arguments[0] : "";
  if (mode != "events" && mode != "threads" && mode != "faults") {
    std::cerr << kUsage;
    return 2;
  }
  Tally tally;
  try {
    const std::uint64_t seed = std::stoull(arguments[1]);
    const std::int64_t events = std::stoll(arguments[2]);
    if (mode == "faults") return ReportFaultsAreCaught(seed, events) ? 0 : 1;
    if (mode == "events") {
      RunEvents(seed, events, Fault::kNone, tally);
    } else {
      RunThreads(seed, events, tally);
    }
    return ReportEveryKindHappened(tally) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "seed " << arguments[1] << ", after " << tally.events
              << " events: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace
}  // namespace gangfit::simulation

int main(int argc, char** argv) { return gangfit::simulation::Main({argv + 1, argv + argc}); }
