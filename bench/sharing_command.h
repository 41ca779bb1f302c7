// `gangfit_replay sharing`: its flags and its report.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "bench/flags.h"
#include "bench/sharing_replay.h"
#include "bench/trace.h"

namespace gangfit::replay {

struct SharingArguments {
  std::string data;
  std::string workload;
  std::uint64_t seed = 0;
  std::string out;
  SharingOptions options;
};

inline SharePolicy PolicyNamed(const std::string& name) {
  const std::map<std::string, SharePolicy> policies = {
      {"leastFragmentation", SharePolicy::kLeastFragmentation},
      {"binpack", SharePolicy::kBinpack},
      {"spread", SharePolicy::kSpread}};
  const auto found = policies.find(name);
  if (found == policies.end()) throw BadInput("unknown policy " + name);
  return found->second;
}

inline SharingArguments ReadSharingFlags(Flags& given) {
  SharingArguments arguments{
      given["data"],
      given["workload"],
      0,
      given["out"],
      {.learns_mix = given.contains("learn"), .compares_afresh = given.contains("afresh")}};
  if (arguments.data.empty() || arguments.workload.empty() || arguments.out.empty() ||
      !absl::SimpleAtoi(given["seed"], &arguments.seed)) {
    throw BadInput("give --data, --workload, --out and a whole number as --seed");
  }
  if (given.contains("policy")) arguments.options.policy = PolicyNamed(given["policy"]);
  return arguments;
}

inline void ReplaySharing(Flags& given) {
  const SharingArguments arguments = ReadSharingFlags(given);
  const Trace trace = ReadTrace(arguments.data, arguments.workload, arguments.seed);
  std::ofstream out(arguments.out);
  if (!out) throw BadInput("cannot write " + arguments.out);
  const std::size_t pods = trace.arrivals.size();
  const bool is_watched = isatty(STDERR_FILENO) != 0;
  const SharingResult result = SharingReplay(trace, arguments.options).Run([&](std::size_t done) {
    if (is_watched && done % 100 == 0) std::cerr << fmt::format("\r{} of {} pods", done, pods);
  });
  if (is_watched) std::cerr << "\r\x1b[K";
  if (!(out << result.csv).flush()) throw BadInput("cannot write " + arguments.out);

  fmt::print("{} of {} pods placed, in {} order\n", result.placed, pods,
             trace.has_published_order ? "the given" : "a shuffled");
  if (result.percent_at_full_demand)
    fmt::print("{:.2f}% of the GPUs allocated at 100% arrival\n", *result.percent_at_full_demand);
  fmt::print("{:.1f} us a decision that places a pod\n", 1e6 * result.decision_seconds);
  if (arguments.options.compares_afresh) {
    fmt::print("{:.1f} us afresh, which is {:.1f} times as long\n", 1e6 * result.afresh_seconds,
               result.afresh_seconds / result.decision_seconds);
  }
}

}  // namespace gangfit::replay
