// Microsoft's ITP jobs, with large gangs added, as arrivals on Alibaba's Lingjun tree.
// docs/measuring.md has the protocol.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "bench/csv.h"

namespace gangfit::replay {

inline constexpr std::int64_t kHostGpus = 8;
inline constexpr std::int64_t kRackGpus = 64;
inline constexpr std::int64_t kLargeGpus = 128;
inline constexpr std::int64_t kPasses = 10;

struct TreeHost {
  std::string block;
  std::string rack;
  std::string name;
};

struct Job {
  std::int64_t arrival = 0;  // in seconds, like the duration
  std::int64_t duration = 0;
  std::int64_t gpus = 0;

  [[nodiscard]] std::int64_t hosts() const { return (gpus + kHostGpus - 1) / kHostGpus; }
  [[nodiscard]] std::int64_t gpus_each() const { return std::min(gpus, kHostGpus); }
};

struct GangTrace {
  std::vector<TreeHost> hosts;  // in tree order
  std::vector<Job> jobs;        // by arrival
  std::int64_t period = 0;      // of one pass
};

inline std::vector<TreeHost> ReadTree(const std::string& data) {
  const std::string path = data + "/lingjun/topo.csv";
  std::vector<TreeHost> hosts;
  for (const CsvRow& row : ReadCsv(path)) {
    const TreeHost& host =
        hosts.emplace_back(TreeHost{row.Text("PSW"), row.Text("ASW"), row.Text("ip")});
    if (host.block.empty() || host.rack.empty() || host.name.empty())
      throw BadInput(path + ": a row lacks its ip, PSW or ASW");
  }
  std::sort(hosts.begin(), hosts.end(), [](const TreeHost& a, const TreeHost& b) {
    return std::tie(a.block, a.rack, a.name) < std::tie(b.block, b.rack, b.name);
  });
  if (std::ssize(hosts) * kHostGpus < 4 * kLargeGpus)
    throw BadInput(path + " has too few hosts for the largest gang");
  return hosts;
}

inline std::vector<Job> ReadJobs(const std::string& path, std::int64_t most_gpus) {
  std::vector<Job> jobs;
  for (const CsvRow& row : ReadCsv(path)) {
    jobs.push_back({row.Count("submission_time"), row.Count("duration"), row.Count("num_gpu")});
    if (jobs.back().gpus == 0 || jobs.back().gpus > most_gpus)
      throw BadInput(path + ": a job has no GPUs, or more than the cluster");
  }
  return jobs;
}

inline GangTrace ReadGangTrace(const std::string& data, double load, std::uint64_t seed) {
  constexpr std::int64_t kSpan = 5'184'000;  // of the ITP traces
  GangTrace trace{ReadTree(data)};
  const std::int64_t capacity = std::ssize(trace.hosts) * kHostGpus;
  std::vector<std::vector<Job>> clusters;
  std::vector<std::int64_t> gang_durations;
  double work = 0;
  for (const char* number : {"01", "02", "03", "04", "06"}) {
    for (const Job& job :
         clusters.emplace_back(ReadJobs(data + "/itp/cluster" + number + ".csv", capacity))) {
      work += static_cast<double>(job.duration * job.gpus);
      if (job.hosts() > 1) gang_durations.push_back(job.duration);
    }
  }
  if (std::none_of(gang_durations.begin(), gang_durations.end(),
                   [](std::int64_t each) { return each > 0; }))
    throw BadInput(data + "/itp has no job of several hosts that takes any time");
  const double period = work / (0.75 * load * static_cast<double>(capacity));
  if (period < 1 || period > 1e12)
    throw BadInput("a pass would be too short or too long at this load");
  trace.period = std::llround(period);

  std::mt19937_64 random(seed);
  const auto below = [&](std::int64_t end) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(end));
  };
  for (std::int64_t start = 0; start < kPasses * trace.period; start += trace.period) {
    for (const std::vector<Job>& cluster : clusters) {
      const std::int64_t offset = below(kSpan);
      for (const Job& job : cluster)
        trace.jobs.push_back({start + (job.arrival + offset) % kSpan * trace.period / kSpan,
                              job.duration, job.gpus});
    }
    for (double added = 0; added < work / 3;) {
      Job& gang = trace.jobs.emplace_back(Job{start + below(trace.period)});
      gang.gpus = kLargeGpus << below(3);
      gang.duration = gang_durations[static_cast<std::size_t>(below(std::ssize(gang_durations)))];
      added += static_cast<double>(gang.duration * gang.gpus);
    }
  }
  std::stable_sort(trace.jobs.begin(), trace.jobs.end(),
                   [](const Job& a, const Job& b) { return a.arrival < b.arrival; });
  return trace;
}

}  // namespace gangfit::replay
