// The gangfit command: its arguments and exit statuses. plan.cc has the calls to the library.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "examples/cli/branch.h"
#include "examples/cli/plan.h"
#include "examples/cli/report.h"
#include "fmt/format.h"
#include "gangfit/plan.h"

namespace gangfit::cli {
namespace {

constexpr int kSuccess = 0;
constexpr int kNotPlaced = 1;
constexpr int kBadInput = 2;
constexpr int kFailure = 3;

constexpr std::string_view kHelp =
    R"(Usage: gangfit plan|round [--json] [--strict] [--budget WORK] [--now TIME] FILE...

Says where each gang of pods fits in a cluster, or why it fits nowhere. It only
reads files: nothing is bound or evicted, and no cluster is contacted.

A FILE is JSON or YAML, and - is standard input. Give any mix, in any order, of:
  Kubernetes  Node, Pod, PriorityClass and lists of them, as kubectl prints them
  Grove       PodCliqueSet, ClusterTopologyBinding, ClusterTopology
  scenarios   documents with `format: gangfit/v1`, such as a session's dump

Commands:
  plan   Gangs that lack pods go by falling priority, then in file order. Each
         sees what the earlier ones took, and with `preempt: true` may evict.
  round  One scheduling round over a scenario's pools, which lend idle nodes,
         and its queues, which get fair shares. docs/pools.md has the rules.

Options:
  --json         Print every pod as JSON, in place of a tree that is shortened
                 for large gangs.
  --strict       Refuse a pod rule that gangfit does not honour, such as pod
                 anti-affinity, and input with no gang. Otherwise each is a
                 warning.
  --budget WORK  The most search work for each gang, in place of its own budget.
                 0 picks one by the gang's size. Raise it if a gang is undecided.
  --now TIME     The time that holds, waits and inventories go by, as in
                 2026-03-01T09:00:00Z. By default a scenario's `now`, or when
                 the newest inventory was observed.
  -h, --help     Print this text.
  --version      Print the version.

Exit status:
  0  every gang is placed        2  bad input or arguments
  1  some gang is not            3  gangfit itself failed

Would this workload fit my cluster now?
  kubectl get nodes,pods,clustertopologybindings -A -o json |
    gangfit plan - workload.yaml

A small scenario:
  format: gangfit/v1
  topologies:
  - name: network
    levels: [{name: rack, key: rack}, {name: host, key: kubernetes.io/hostname}]
  nodes:
  - {name: a, labels: {rack: r1}, allocatable: {cpu: 32, nvidia.com/gpu: 8}}
  - {name: b, labels: {rack: r1}, allocatable: {cpu: 32, nvidia.com/gpu: 8}}
  running:
  - {name: web, node: a, requests: {cpu: 500m}}
  gangs:
  - name: train
    required: rack          # or `preferred`; on any group
    groups:
    - {name: launcher, pods: 1, requests: {cpu: 2}}
    - {name: worker, pods: 4, minPods: 2, requests: {nvidia.com/gpu: 4}}
docs/format.md has every key, and docs/command.md the rest.
)";

int Fail(int exit_status, std::string_view message) {
  std::cerr << "gangfit: " << Printable(message) << '\n';
  return exit_status;
}

int Misuse(std::string_view message) {
  return Fail(kBadInput, fmt::format("{}; see gangfit --help", message));
}

int Print(std::string_view text, int exit_status) {
  std::cout << text << std::flush;
  return std::cout ? exit_status : Fail(kFailure, "cannot write to standard output");
}

int RunPlan(const PlanOptions& options, bool json) {
  const absl::StatusOr<Run> run = PlanFiles(options);
  if (!run.ok()) {
    return Fail(absl::IsInvalidArgument(run.status()) ? kBadInput : kFailure,
                std::string(run.status().message()));
  }
  for (const std::string& warning : run->warnings) {
    std::cerr << "gangfit: warning: " << Printable(warning) << '\n';
  }
  const bool all_placed =
      std::all_of(run->outcomes.begin(), run->outcomes.end(),
                  [](const Outcome& outcome) { return outcome.plan.verdict == Verdict::kPlaced; });
  return Print(json ? JsonReport(*run) : TreeReport(*run), all_placed ? kSuccess : kNotPlaced);
}

bool ParseBudget(std::string_view text, PlanOptions& options) {
  std::int64_t work = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), work);
  options.budget = work;
  return error == std::errc() && end == text.data() + text.size() && work >= 0;
}

bool ParseNow(const std::string& text, PlanOptions& options) {
  absl::Time now;
  const bool parsed = absl::ParseTime(absl::RFC3339_full, text, &now, nullptr);
  options.now = now;
  // The cluster's clock starts at 1970, and Abseil also reads "infinite-future".
  return parsed && now >= absl::UnixEpoch() && now != absl::InfiniteFuture();
}

// getopt_long rather than Abseil's flags, which exit with 1 on a bad flag: here that is a verdict.
int Main(int argc, char** argv) {
  enum Flag { kHelpFlag = 'h', kJson = 256, kStrict, kBudget, kNow, kVersion };
  const std::array<option, 7> flags = {{{"help", no_argument, nullptr, kHelpFlag},
                                        {"json", no_argument, nullptr, kJson},
                                        {"strict", no_argument, nullptr, kStrict},
                                        {"budget", required_argument, nullptr, kBudget},
                                        {"now", required_argument, nullptr, kNow},
                                        {"version", no_argument, nullptr, kVersion},
                                        {}}};
  PlanOptions options;
  bool json = false;
  for (int flag = 0; (flag = getopt_long(argc, argv, ":h", flags.data(), nullptr)) != -1;) {
    switch (flag) {
      case kHelpFlag:
        return Print(kHelp, kSuccess);
      case kVersion:
        return Print("gangfit " GANGFIT_VERSION "\n", kSuccess);
      case kJson:
        json = true;
        break;
      case kStrict:
        options.strict = true;
        break;
      case kBudget:
        if (ParseBudget(optarg, options)) break;
        return Misuse(fmt::format("--budget takes a whole number from 0, not \"{}\"", optarg));
      case kNow:
        if (ParseNow(optarg, options)) break;
        return Misuse(
            fmt::format("--now takes a time such as 2026-03-01T09:00:00Z, not \"{}\"", optarg));
      case ':':
        return Misuse(fmt::format("{} needs a value", argv[optind - 1]));
      default:
        return Misuse(optopt > 0 && optopt < kJson
                          ? fmt::format("unknown option -{}", static_cast<char>(optopt))
                          : fmt::format("unknown option {}", argv[optind - 1]));
    }
  }
  if (optind == argc) return Misuse("name a command, as in `gangfit plan FILE...`");
  const std::string_view command = argv[optind];
  options.is_round = command == "round";
  if (command != "plan" && !options.is_round)
    return Misuse(fmt::format("unknown command \"{}\"; there are plan and round", command));
  options.files.assign(argv + optind + 1, argv + argc);
  if (options.files.empty())
    return Misuse(fmt::format("{} needs a file, or - for standard input", command));
  return RunPlan(options, json);
}

}  // namespace
}  // namespace gangfit::cli

int main(int argc, char** argv) {
  try {
    return gangfit::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    return gangfit::cli::Fail(gangfit::cli::kFailure, error.what());
  }
}
