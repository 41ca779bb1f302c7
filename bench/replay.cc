// The gangfit_replay command.
#include <exception>
#include <iostream>
#include <string_view>

#include "absl/strings/escaping.h"
#include "bench/flags.h"
#include "bench/gangs_command.h"
#include "bench/sharing_command.h"

namespace gangfit::replay {
namespace {

constexpr std::string_view kHelp =
    R"(Usage: gangfit_replay sharing --data DIR --workload NAME --seed N --out FILE
       gangfit_replay gangs --data DIR --load L --seed N [--passing | --moves CAP]
                            [--json]

`sharing` places the pods of Alibaba's GPU-sharing trace one by one, and prints
how much of the GPUs is allocated once the demand reaches their capacity.
docs/measuring.md says where to get the trace.

  --data DIR       Has openb_node_list_gpu_node.csv and openb_pod_list_NAME.csv.
  --workload NAME  Such as default, gpushare100 or gpuspec33.
  --seed N         Of the order: that of DIR/arrivals/NAME.txt if it has the
                   seed, and otherwise a shuffle.
  --out FILE       Gets a row for each placed pod: position, node, cards.
  --policy NAME    leastFragmentation (the default), binpack or spread.
  --learn          Send no mix of requests, so that it comes from the placed pods.
  --afresh         Also time decisions that score every node anew.

`gangs` runs Microsoft's ITP jobs on Alibaba's Lingjun tree, under Kueue's rule,
under gangfit, and under gangfit with a wait for locality. docs/measuring.md has
the protocol, and says where to get the traces.

  --data DIR       Has lingjun/topo.csv and itp/clusterNN.csv.
  --load L         The fraction of the GPUs that is asked for, such as 0.9.
  --seed N         Of the arrivals.
  --passing        Let jobs pass those that wait, without holds and with them.
  --moves CAP      Compare gangfit with a policy that moves running jobs so that
                   a gang fits in one rack. CAP is the most of the running GPUs
                   that may move within an hour, such as 0.02.
  --json           Print a list of objects in place of the table.
)";

void Run(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  const bool is_gangs = name == "gangs";
  if (!is_gangs && name != "sharing" && name != "--help" && name != "-h")
    throw BadInput("the replays are `sharing` and `gangs`; see --help");
  Flags given =
      is_gangs
          ? ReadFlags(argc - 1, argv + 1, {"data", "load", "seed", "moves"}, {"passing", "json"})
          : ReadFlags(argc - 1, argv + 1, {"data", "workload", "seed", "out", "policy"},
                      {"learn", "afresh"});
  if (name.starts_with('-') || given.contains("help")) {
    std::cout << kHelp;
  } else if (is_gangs) {
    ReplayGangs(given);
  } else {
    ReplaySharing(given);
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
    replay::Run(argc, argv);
    return 0;
  } catch (const replay::BadInput& error) {
    return replay::Fail(error, 2);
  } catch (const std::exception& error) {
    return replay::Fail(error, 3);
  }
}
