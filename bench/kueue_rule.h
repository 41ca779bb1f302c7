// Where Kueue's topology-aware scheduling puts a job that prefers one rack, as the replay's
// baseline.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "bench/gang_trace.h"

namespace gangfit::replay {

using HostList = std::vector<std::size_t>;  // positions in the trace

class KueueRule {
 public:
  explicit KueueRule(const std::vector<TreeHost>& hosts) {
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const bool opens_block = i == 0 || hosts[i].block != hosts[i - 1].block;
      if (opens_block) blocks_.push_back({i, i});
      if (opens_block || hosts[i].rack != hosts[i - 1].rack) racks_.push_back({i, i});
      ++blocks_.back().end;
      ++racks_.back().end;
    }
  }

  // The job must fit in the GPUs that are `free`, by host.
  [[nodiscard]] HostList Place(const Job& job, const std::vector<std::int64_t>& free) const {
    if (job.hosts() == 1) {
      const auto room = [&](std::int64_t gpus) { return gpus >= job.gpus ? gpus : INT64_MAX; };
      const auto tightest =
          std::min_element(free.begin(), free.end(),
                           [&](std::int64_t a, std::int64_t b) { return room(a) < room(b); });
      return {static_cast<std::size_t>(tightest - free.begin())};
    }
    std::vector<Span> racks = Counted(racks_, free);
    if (std::none_of(racks.begin(), racks.end(),
                     [&](const Span& rack) { return rack.hosts >= job.hosts(); })) {
      const std::vector<Span> blocks = Choose(Counted(blocks_, free), job.hosts());
      std::erase_if(racks, [&](const Span& rack) {
        return std::none_of(blocks.begin(), blocks.end(), [&](const Span& block) {
          return block.first <= rack.first && rack.end <= block.end;
        });
      });
    }
    HostList hosts;
    for (const Span& rack : Choose(racks, job.hosts())) {
      for (std::size_t i = rack.first; i < rack.end && std::ssize(hosts) < job.hosts(); ++i) {
        if (free[i] == kHostGpus) hosts.push_back(i);
      }
    }
    return hosts;
  }

 private:
  // A rack or a block.
  struct Span {
    std::size_t first = 0;
    std::size_t end = 0;
    std::int64_t hosts = 0;  // that are wholly free
  };

  static std::vector<Span> Counted(std::vector<Span> spans, const std::vector<std::int64_t>& free) {
    for (Span& span : spans)
      span.hosts = std::count(&free[span.first], &free[span.end - 1] + 1, kHostGpus);
    return spans;
  }

  // The largest first, and for the rest the tightest that holds it.
  static std::vector<Span> Choose(std::vector<Span> spans, std::int64_t hosts) {
    std::stable_sort(spans.begin(), spans.end(),
                     [](const Span& a, const Span& b) { return a.hosts > b.hosts; });
    std::size_t last = 0;
    for (; spans[last].hosts < hosts; ++last) hosts -= spans[last].hosts;
    for (std::size_t i = last + 1; i < spans.size() && spans[i].hosts >= hosts; ++i) {
      if (spans[i].hosts < spans[last].hosts) spans[last] = spans[i];
    }
    spans.resize(last + 1);
    return spans;
  }

  std::vector<Span> blocks_;
  std::vector<Span> racks_;
};

}  // namespace gangfit::replay
