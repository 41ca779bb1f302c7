// Lists the pods that plans evict, by the jobs that they belong to.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "examples/cli/branch.h"
#include "examples/cli/plan.h"
#include "examples/cli/reasons.h"
#include "fmt/format.h"
#include "gangfit/plan.h"

namespace gangfit::cli {

// The run must outlive it.
class Victims {
 public:
  explicit Victims(const Run& run) : jobs_(&run.jobs) {}

  // Adds a branch for the gang's own pods that move, and one for the pods of others, if it has any.
  // In the second, jobs come first, by name, and then the pods that have none.
  void AddTo(Branch& parent, const Plan& plan) const {
    std::vector<Branch> moved;
    std::vector<Branch> jobless;
    std::map<std::string_view, std::vector<Branch>> by_job;
    for (const Eviction& eviction : plan.evictions) {
      const std::string& job = jobs_->at(eviction.pod);
      Branch line{.text = fmt::format("{} on {}: {}", eviction.pod, eviction.node,
                                      WordEviction(eviction.reason)),
                  .series = "pod",
                  .pods = 1,
                  .nodes = {eviction.node}};
      if (eviction.reason == EvictionReason::kMoved) {
        moved.push_back(std::move(line));
      } else {
        (job.empty() ? jobless : by_job[job]).push_back(std::move(line));
      }
    }
    Branch others{"evicts " + Count(plan.evictions.size() - moved.size(), "pod")};
    for (const auto& [job, pods] : by_job) {
      others.children.push_back(
          {fmt::format("job {}: {}", job, Count(pods.size(), "pod")), "job", pods.size(), pods});
    }
    others.children.insert(others.children.end(), jobless.begin(), jobless.end());
    if (!moved.empty()) {
      parent.children.push_back(
          {.text = fmt::format("restarts {} of its own", Count(moved.size(), "pod")),
           .children = moved});
    }
    if (!others.children.empty()) parent.children.push_back(std::move(others));
  }

  // Returns the line for one victim in the details of its node.
  [[nodiscard]] std::string OnItsNode(const Eviction& eviction, std::string_view gang) const {
    const std::string& job = jobs_->at(eviction.pod);
    return fmt::format("{}{}, for {}: {}", eviction.pod, job.empty() ? "" : " of job " + job, gang,
                       WordEviction(eviction.reason));
  }

 private:
  const std::map<std::string, std::string>* jobs_;  // by the victim's name
};

}  // namespace gangfit::cli
