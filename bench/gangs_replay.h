// Runs a GangTrace under one policy, and scores all passes but the first.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/gang_host.h"
#include "bench/gang_trace.h"
#include "bench/kueue_rule.h"

namespace gangfit::replay {

struct GangPolicy {
  std::string_view name;
  bool is_kueue = false;
  bool waits = false;      // for locality
  bool lets_pass = false;  // a job that fits starts, whatever waits; large gangs are asked first
  bool holds = false;      // for each large gang that waits
  double move_cap = 0;     // the share of the running GPUs that may be moved within any hour
};

struct GangResult {
  double mean_excess = 0;     // racks, over jobs of several hosts
  double one_rack_share = 0;  // of those that one rack could hold
  double utilisation = 0;
  double mean_wait_hours = 0;
  double longest_large_wait_hours = 0;
  double moved_share = 0;  // of the running GPUs, in a mean hour
};

class GangsReplay {
 public:
  GangsReplay(const GangTrace& trace, const GangPolicy& policy)
      : trace_(&trace),
        policy_(policy),
        kueue_(trace.hosts),
        host_(trace.hosts),
        free_(trace.hosts.size(), kHostGpus),
        ends_(trace.jobs.size()) {
    hosts_with_[kHostGpus] = std::ssize(free_);
  }

  GangResult Run() {
    const std::vector<Job>& jobs = trace_->jobs;
    for (std::size_t next = 0; next < jobs.size() || !queues_.empty() || !large_.empty();) {
      const std::int64_t before = now_;
      now_ = std::min(next < jobs.size() ? jobs[next].arrival : INT64_MAX,
                      running_.empty() ? INT64_MAX : running_.begin()->first.first);
      if (wait_until_ > before) now_ = std::min(now_, wait_until_);
      if (now_ == INT64_MAX) throw std::runtime_error("a job waits on an empty cluster");
      while (!running_.empty() && running_.begin()->first.first == now_) EndFirst();
      for (; next < jobs.size() && jobs[next].arrival == now_; ++next) Enqueue(next);
      if (std::exchange(is_large_due_, false))
        std::erase_if(large_, [&](std::size_t id) { return TryToStart(id, policy_.holds); });
      Schedule();
    }
    const auto mean = [](const Sum& sum) { return sum.count == 0 ? 0 : sum.total / sum.count; };
    const auto capacity = static_cast<double>(std::ssize(free_) * kHostGpus * (kPasses - 1));
    return {mean(excess_),
            mean(one_rack_),
            busy_ / capacity / static_cast<double>(trace_->period),
            mean(waits_) / kHour,
            static_cast<double>(longest_large_wait_) / kHour,
            busy_ > 0 ? moved_gpus_ * kHour / busy_ : 0};
  }

 private:
  static constexpr std::int64_t kHour = 3'600;
  static constexpr std::int64_t kLongestWaitForLocality = kHour / 2;

  static constexpr std::int64_t kHoldTime = 24 * kHour;

  struct Sum {
    double total = 0;
    double count = 0;
    void Add(std::int64_t value) {
      total += static_cast<double>(value);
      ++count;
    }
  };

  void Enqueue(std::size_t id) {
    const std::int64_t gpus = trace_->jobs[id].gpus;
    if (policy_.lets_pass && gpus >= kLargeGpus) {
      large_.push_back(id);
      is_large_due_ = true;
    } else {
      queues_[policy_.lets_pass ? gpus : 0].push_back(id);
    }
  }

  // Offers the head of each queue, the oldest first, until none starts.
  void Schedule() {
    std::set<std::pair<std::size_t, std::int64_t>> heads;
    for (const auto& [size, queue] : queues_) heads.emplace(queue.front(), size);
    while (!heads.empty()) {
      const auto [id, size] = heads.extract(heads.begin()).value();
      if (!TryToStart(id, /*holds=*/false)) continue;
      std::deque<std::size_t>& queue = queues_[size];
      queue.pop_front();
      if (queue.empty()) {
        queues_.erase(size);
      } else {
        heads.emplace(queue.front(), size);
      }
    }
  }

  [[nodiscard]] bool HasRoomFor(const Job& job) const {
    std::int64_t hosts = 0;
    for (auto gpus = static_cast<std::size_t>(job.gpus_each()); gpus < hosts_with_.size(); ++gpus)
      hosts += hosts_with_[gpus];
    return hosts >= job.hosts();
  }

  bool TryToStart(std::size_t id, bool holds) {
    const Job& job = trace_->jobs[id];
    if (!holds && (!HasRoomFor(job) || refused_.contains(job.gpus))) return false;
    if (policy_.move_cap > 0 && job.hosts() > 1 && job.gpus <= kRackGpus) MoveJobsFor(id);
    Wishes wishes;
    if (holds) wishes.hold_until = now_ + kHoldTime;
    if (policy_.waits && wait_until_ < 0) wait_until_ = now_ + kLongestWaitForLocality;
    if (policy_.waits) wishes.wait_until = wait_until_;
    HostList hosts =
        policy_.is_kueue ? kueue_.Place(job, free_) : host_.Start(id, job, now_, wishes);
    if (holds) refused_.clear();
    if (hosts.empty() && policy_.holds && !holds) refused_.insert(job.gpus);
    if (hosts.empty()) return false;
    wait_until_ = -1;
    Score(job, hosts);
    Take(hosts, job.gpus_each());
    if (policy_.move_cap > 0 && RacksOf(hosts) == 1) host_.AllowMoves(id, job);
    ends_[id] = now_ + job.duration;
    running_.emplace(std::pair(ends_[id], id), std::move(hosts));
    return true;
  }

  // Returns how many more GPUs the cap lets move now.
  std::int64_t GpusLeftToMove() {
    while (!recent_moves_.empty() && recent_moves_.front().first + kHour <= now_)
      recent_moves_.pop_front();
    std::int64_t running = 0;
    for (const std::int64_t free : free_) running += kHostGpus - free;
    auto left = static_cast<std::int64_t>(policy_.move_cap * static_cast<double>(running));
    for (const auto& [time, gpus] : recent_moves_) left -= gpus;
    return left;
  }

  // Makes room in one rack for a job that is about to start. A move takes no time.
  void MoveJobsFor(std::size_t id) {
    const std::int64_t left = GpusLeftToMove();
    if (left <= 0) return;
    for (MovedJob& moved : host_.MakeRoomInARack(id, trace_->jobs[id], left)) {
      const Job& job = trace_->jobs[moved.id];
      HostList& hosts = running_.at({ends_[moved.id], moved.id});
      Take(hosts, -job.gpus_each());
      hosts = std::move(moved.hosts);
      Take(hosts, job.gpus_each());
      const std::int64_t gpus = job.hosts() * job.gpus_each();
      recent_moves_.emplace_back(now_, gpus);
      if (now_ >= trace_->period && now_ < kPasses * trace_->period)
        moved_gpus_ += static_cast<double>(gpus);
    }
  }

  [[nodiscard]] std::int64_t RacksOf(const HostList& hosts) const {
    std::set<std::pair<std::string_view, std::string_view>> racks;
    for (const std::size_t host : hosts)
      racks.emplace(trace_->hosts[host].block, trace_->hosts[host].rack);
    return std::ssize(racks);
  }

  void EndFirst() {
    const auto ended = running_.extract(running_.begin());
    const std::size_t id = ended.key().second;
    Take(ended.mapped(), -trace_->jobs[id].gpus_each());
    is_large_due_ = is_large_due_ || free_[ended.mapped().front()] == kHostGpus;
    if (!policy_.is_kueue) host_.End(id, ended.mapped());
    refused_.clear();
  }

  void Take(const HostList& hosts, std::int64_t gpus) {
    for (const std::size_t host : hosts) {
      --hosts_with_.at(static_cast<std::size_t>(free_[host]));
      free_[host] -= gpus;
      if (free_[host] < 0) throw std::runtime_error("a host is overfull");
      ++hosts_with_.at(static_cast<std::size_t>(free_[host]));
    }
  }

  void Score(const Job& job, const HostList& hosts) {
    const auto within = [&](std::int64_t time) {
      return std::clamp(time, trace_->period, kPasses * trace_->period);
    };
    busy_ += static_cast<double>((within(now_ + job.duration) - within(now_)) * job.gpus);
    if (job.arrival < trace_->period) return;
    waits_.Add(now_ - job.arrival);
    if (job.gpus >= kLargeGpus)
      longest_large_wait_ = std::max(longest_large_wait_, now_ - job.arrival);
    if (job.hosts() == 1) return;
    const std::int64_t racks = RacksOf(hosts);
    excess_.Add(racks - (job.gpus + kRackGpus - 1) / kRackGpus);
    if (job.gpus <= kRackGpus) one_rack_.Add(racks == 1 ? 1 : 0);
  }

  const GangTrace* trace_;
  GangPolicy policy_;
  KueueRule kueue_;
  GangHost host_;

  std::int64_t now_ = 0;
  std::vector<std::int64_t> free_;                                    // GPUs, by host
  std::array<std::int64_t, kHostGpus + 1> hosts_with_{};              // by free GPUs
  std::map<std::pair<std::int64_t, std::size_t>, HostList> running_;  // by end and job
  std::map<std::int64_t, std::deque<std::size_t>> queues_;  // by size if jobs pass; none is empty
  std::set<std::int64_t> refused_;  // the sizes that a hold keeps out, until something changes
  std::int64_t wait_until_ = -1;    // of the head, from when it first had room
  std::list<std::size_t> large_;    // the large gangs that wait, if jobs pass
  bool is_large_due_ = false;       // one has come, or a host is free

  std::vector<std::int64_t> ends_;                                  // by job, once it has started
  std::deque<std::pair<std::int64_t, std::int64_t>> recent_moves_;  // each one's time and GPUs

  Sum excess_;
  Sum one_rack_;
  Sum waits_;
  double busy_ = 0;
  double moved_gpus_ = 0;
  std::int64_t longest_large_wait_ = 0;
};

}  // namespace gangfit::replay
