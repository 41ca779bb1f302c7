// `gangfit_replay gangs`: its flags and its report.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "bench/flags.h"
#include "bench/gangs_replay.h"

namespace gangfit::replay {

inline std::vector<GangPolicy> GangPolicies(Flags& given) {
  if (given.contains("moves")) {
    double cap = 0;
    if (!absl::SimpleAtod(given["moves"], &cap) || !(cap > 0) || cap > 1)
      throw BadInput("--moves is a fraction above 0 and up to 1, such as 0.02");
    if (given.contains("passing")) throw BadInput("give --moves or --passing, not both");
    return {{.name = "gangfit"}, {.name = "gangfit-move", .move_cap = cap}};
  }
  if (given.contains("passing"))
    return {{.name = "gangfit", .lets_pass = true},
            {.name = "gangfit-hold", .lets_pass = true, .holds = true}};
  return {{.name = "kueue", .is_kueue = true},
          {.name = "gangfit"},
          {.name = "gangfit-wait", .waits = true}};
}

inline void ReplayGangs(Flags& given) {
  double load = 0;
  std::uint64_t seed = 0;
  if (given["data"].empty() || !absl::SimpleAtoi(given["seed"], &seed))
    throw BadInput("give --data, --load and a whole number as --seed");
  if (!absl::SimpleAtod(given["load"], &load) || !(load >= 0.01) || load > 1)
    throw BadInput("--load is a fraction from 0.01 to 1, such as 0.9");
  const std::vector<GangPolicy> policies = GangPolicies(given);
  const GangTrace trace = ReadGangTrace(given["data"], load, seed);
  const bool is_json = given.contains("json");
  const bool is_watched = isatty(STDERR_FILENO) != 0;
  std::string report =
      is_json
          ? "["
          : "policy        excess racks  one rack  utilisation  mean wait  longest wait, 128+ GPUs";
  for (const GangPolicy& policy : policies) {
    if (is_watched)
      std::cerr << fmt::format("\r\x1b[K{} jobs under {}", trace.jobs.size(), policy.name);
    const GangResult result = GangsReplay(trace, policy).Run();
    report +=
        is_json
            ? fmt::format(
                  R"({} {{"policy": "{}", "meanExcess": {}, "oneRackShare": {}, "utilisation": {}, )"
                  R"("meanWaitHours": {}, "longestLargeWaitHours": {}, "movedShare": {}}})",
                  report.size() > 1 ? ",\n" : "\n", policy.name, result.mean_excess,
                  result.one_rack_share, result.utilisation, result.mean_wait_hours,
                  result.longest_large_wait_hours, result.moved_share)
            : fmt::format("\n{:<12}{:>14.2f}{:>9.1f}%{:>12.1f}%{:>9.1f} h{:>23.1f} h", policy.name,
                          result.mean_excess, 100 * result.one_rack_share, 100 * result.utilisation,
                          result.mean_wait_hours, result.longest_large_wait_hours);
    if (!is_json && policy.move_cap > 0)
      report += fmt::format("\n\nIn a mean hour, {:.2f}% of the running GPUs moved.",
                            100 * result.moved_share);
  }
  if (is_watched) std::cerr << "\r\x1b[K";
  std::cout << report << (is_json ? "\n]\n" : "\n");
}

}  // namespace gangfit::replay
