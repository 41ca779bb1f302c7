// The gangfit_replay command: its arguments and its report.
#include <fmt/format.h>
#include <getopt.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "bench/sharing_replay.h"
#include "bench/trace.h"

namespace gangfit::replay {
namespace {

constexpr std::string_view kHelp =
    R"(Usage: gangfit_replay sharing --data DIR --workload NAME --seed N --out FILE

Places the pods of Alibaba's GPU-sharing trace one by one, and prints how much
of the GPUs is allocated once the demand reaches their capacity.
docs/sharing.md says where to get the trace.

  --data DIR       Has openb_node_list_gpu_node.csv and openb_pod_list_NAME.csv.
  --workload NAME  Such as default, gpushare100 or gpuspec33.
  --seed N         Of the order: that of DIR/arrivals/NAME.txt if it has the
                   seed, and otherwise a shuffle.
  --out FILE       Gets a row for each placed pod: position, node, cards.
  --policy NAME    leastFragmentation (the default), binpack or spread.
  --learn          Send no mix of requests, so that it comes from the placed pods.
  --afresh         Also time decisions that score every node anew.
)";

struct Arguments {
  std::string data;
  std::string workload;
  std::uint64_t seed = 0;
  std::string out;
  SharingOptions options;
};

SharePolicy PolicyNamed(const std::string& name) {
  const std::map<std::string, SharePolicy> policies = {
      {"leastFragmentation", SharePolicy::kLeastFragmentation},
      {"binpack", SharePolicy::kBinpack},
      {"spread", SharePolicy::kSpread}};
  const auto found = policies.find(name);
  if (found == policies.end()) throw BadInput("unknown policy " + name);
  return found->second;
}

// Nothing if it asks for help.
std::optional<Arguments> Parse(int argc, char** argv) {
  const std::array<option, 9> flags = {{{"data", required_argument, nullptr, 'd'},
                                        {"workload", required_argument, nullptr, 'w'},
                                        {"seed", required_argument, nullptr, 's'},
                                        {"out", required_argument, nullptr, 'o'},
                                        {"policy", required_argument, nullptr, 'p'},
                                        {"learn", no_argument, nullptr, 'l'},
                                        {"afresh", no_argument, nullptr, 'a'},
                                        {"help", no_argument, nullptr, 'h'},
                                        {}}};
  std::map<int, std::string> given;
  for (int flag = 0; (flag = getopt_long(argc, argv, ":h", flags.data(), nullptr)) != -1;) {
    if (flag == ':') throw BadInput(std::string(argv[optind - 1]) + " needs a value");
    if (flag == '?') throw BadInput("unknown option " + std::string(argv[optind - 1]));
    given[flag] = optarg != nullptr ? optarg : "";
  }
  if (given.contains('h')) return std::nullopt;
  if (optind + 1 != argc || std::string_view(argv[optind]) != "sharing")
    throw BadInput("the only replay is `sharing`; see --help");
  Arguments arguments{given['d'],
                      given['w'],
                      0,
                      given['o'],
                      {.learns_mix = given.contains('l'), .compares_afresh = given.contains('a')}};
  if (arguments.data.empty() || arguments.workload.empty() || arguments.out.empty() ||
      !absl::SimpleAtoi(given['s'], &arguments.seed)) {
    throw BadInput("give --data, --workload, --out and a whole number as --seed");
  }
  if (given.contains('p')) arguments.options.policy = PolicyNamed(given['p']);
  return arguments;
}

void Replay(const Arguments& arguments) {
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

int Fail(const std::exception& error, int status) {
  std::cerr << "gangfit_replay: " << absl::Utf8SafeCHexEscape(error.what()) << '\n';
  return status;
}

}  // namespace
}  // namespace gangfit::replay

int main(int argc, char** argv) {
  namespace replay = gangfit::replay;
  try {
    if (const auto arguments = replay::Parse(argc, argv)) {
      replay::Replay(*arguments);
    } else {
      std::cout << replay::kHelp;
    }
    return 0;
  } catch (const replay::BadInput& error) {
    return replay::Fail(error, 2);
  } catch (const std::exception& error) {
    return replay::Fail(error, 3);
  }
}
