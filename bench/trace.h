// Alibaba's GPU-sharing trace, as FGD's authors published it, and the order in which its pods
// arrive.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <map>
#include <numeric>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "bench/csv.h"

namespace gangfit::replay {

inline constexpr std::int64_t kCardMilli = 1000;

struct TraceNode {
  std::string name;
  std::int64_t cpu_milli = 0;
  std::int64_t memory_mib = 0;
  std::int64_t cards = 0;
  std::string model;
};

struct TracePod {
  std::int64_t cpu_milli = 0;
  std::int64_t memory_mib = 0;
  std::int64_t cards = 0;
  std::int64_t card_milli = 0;      // of each
  std::vector<std::string> models;  // sorted; none allows all

  [[nodiscard]] std::int64_t milli() const { return cards * card_milli; }
};

struct Trace {
  std::vector<TraceNode> nodes;
  std::vector<TracePod> pods;
  std::vector<std::size_t> arrivals;  // positions in `pods`
  std::vector<std::size_t> ranks;     // by node; ties go to the lowest
  std::int64_t capacity_milli = 0;
  bool has_published_order = false;
};

// The numbers of the line "<seed> <what> ...", each below `limit`.
inline std::optional<std::vector<std::size_t>> ReadOrder(const std::string& path,
                                                         std::uint64_t seed,
                                                         const std::string& what,
                                                         std::size_t limit) {
  std::ifstream file(path);
  const std::string opening = std::to_string(seed) + " " + what + " ";
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(opening)) continue;
    std::istringstream words(line.substr(opening.size()));
    std::vector<std::size_t> order;
    for (std::size_t number = 0; words >> number && number < limit;) order.push_back(number);
    if (!words.eof() || order.empty())
      throw BadInput(path + ": a number is malformed or out of range");
    return order;
  }
  return std::nullopt;
}

// As FGD's protocol: the list is shuffled, and then cut or filled with random pods to 130% of the
// cards. The draws are spelt out, since the standard's differ between libraries.
inline void Shuffle(Trace& trace, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto shuffled = [&](std::size_t size) {
    std::vector<std::size_t> order(size);
    std::iota(order.begin(), order.end(), std::size_t{0});
    for (std::size_t i = size; i > 1; --i) std::swap(order[i - 1], order[random() % i]);
    return order;
  };
  const std::vector<std::size_t> order = shuffled(trace.pods.size());
  std::int64_t demand = 0;
  for (std::size_t i = 0; i < order.size() || demand > 0; ++i) {
    const std::size_t pod = i < order.size() ? order[i] : random() % order.size();
    demand += trace.pods[pod].milli();
    if (demand * 100 > trace.capacity_milli * 130) break;
    trace.arrivals.push_back(pod);
  }
  trace.ranks = shuffled(trace.nodes.size());
}

inline Trace ReadTrace(const std::string& folder, const std::string& workload, std::uint64_t seed) {
  Trace trace;
  for (const CsvRow& row : ReadCsv(folder + "/openb_node_list_gpu_node.csv")) {
    trace.nodes.push_back({row.Text("sn"), row.Count("cpu_milli"), row.Count("memory_mib"),
                           row.Count("gpu"), row.Text("model")});
    trace.capacity_milli += trace.nodes.back().cards * kCardMilli;
  }
  if (trace.capacity_milli == 0) throw BadInput("the nodes have no GPU");
  const std::string pod_list = folder + "/openb_pod_list_" + workload + ".csv";
  for (const CsvRow& row : ReadCsv(pod_list)) {
    std::vector<std::string> models = absl::StrSplit(row.Text("gpu_spec"), '|', absl::SkipEmpty());
    std::sort(models.begin(), models.end());
    models.erase(std::unique(models.begin(), models.end()), models.end());
    trace.pods.push_back({row.Count("cpu_milli"), row.Count("memory_mib"), row.Count("num_gpu"),
                          row.Count("gpu_milli"), std::move(models)});
  }
  const std::string path = folder + "/arrivals/" + workload + ".txt";
  auto arrivals = ReadOrder(path, seed, "pods", trace.pods.size());
  auto ranks = ReadOrder(path, seed, "node_rank", trace.nodes.size());
  if (!arrivals || !ranks) {
    Shuffle(trace, seed);
    return trace;
  }
  if (ranks->size() != trace.nodes.size())
    throw BadInput(path + ": there is not one rank for each node");
  trace.arrivals = *std::move(arrivals);
  trace.ranks = *std::move(ranks);
  trace.has_published_order = true;
  return trace;
}

}  // namespace gangfit::replay
