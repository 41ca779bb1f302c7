#pragma once

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace gangfit::bench {

// Reports as the default reporter does, then sets this run's CPU times against the project's goals
// on standard error. Ratios within one run hold on a busy machine, where times do not.
class RatioReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override { return display_->ReportContext(context); }

  void ReportRuns(const std::vector<Run>& runs) override {
    display_->ReportRuns(runs);
    for (const Run& run : runs) {
      // With repetitions, the median comes after the single runs and replaces them.
      if (run.run_type == Run::RT_Iteration || run.aggregate_name == "median") {
        const std::string& size = run.run_name.args;
        const std::string name = run.run_name.function_name + (size.empty() ? "" : "/") + size;
        figures_[name] = run.GetAdjustedCPUTime();
        if (const auto heap = run.counters.find("heap_bytes_per_node"); heap != run.counters.end())
          figures_["heap of " + name] = heap->second * std::stod(size);
        if (const auto cost = run.counters.find("cost"); cost != run.counters.end())
          figures_["cost of " + name] = cost->second;
      }
    }
  }

  void Finalize() override {
    display_->Finalize();
    std::fflush(stdout);
    PrintMultiple("Place/rack8/65536", "Sort", 0.05);
    PrintMultiple("Place/spill128/65536", "Sort", 0.2);
    PrintMultiple("Place/slices128/65536", "Sort", 0.2);
    PrintMultiple("Place/block1024/65536", "Sort", 1);
    PrintMultiple("Place/serving/65536", "Sort", 1);
    PrintMultiple("Place/fabric16/65536", "Sort", 0.4);
    PrintMultiple("NewShape/65536", "Sort", 1);
    PrintMultiple("Preempt/5120", "Sort", 16);
    PrintMultiple("Preempt/65536", "Sort", 200);
    for (const std::string name :
         {"Untidy/headed", "Untidy/fleet", "Untidy/learning", "OneTooMany"}) {
      PrintMultiple(name + "/2048", "Sort", 4);
      PrintMultiple(name + "/20480", name + "/2048", 10);
      PrintMultiple("heap of " + name + "/20480", "heap of " + name + "/2048", 10);
    }
    for (const std::string name : {"FreeRacks/few", "FreeRacks/some", "FreeRacks/many"}) {
      PrintMultiple(name + "/20480", name + "/2048", 15);
      PrintCosts(name + "/2048", name + "_greedily/2048");
      PrintCosts(name + "/20480", name + "_greedily/20480");
    }
    PrintMultiple("OpenSession/65536", "OpenSession/1024", 3);
    PrintMultiple("Round/10240", "Round/1024", 15);
    PrintMultiple("Load/131072", "Load/13107", 15);
    PrintMultiple("heap of Load/131072", "heap of Load/13107", 11);
  }

 private:
  // 0 unless both have run.
  double Ratio(const std::string& above, const std::string& below) const {
    if (!figures_.contains(above) || !figures_.contains(below)) return 0;
    return figures_.at(above) / figures_.at(below);
  }

  void PrintMultiple(const std::string& name, const std::string& base, double goal) const {
    if (const double ratio = Ratio(name, base); ratio > 0) {
      fmt::print(stderr, "{:<32} {:7.2f} times {} (goal: at most {}, {})\n", name, ratio, base,
                 goal, ratio <= goal ? "met" : "MISSED");
    }
  }

  // A run that found no plan has no cost.
  void PrintCosts(const std::string& name, const std::string& base) const {
    for (const std::string& each : {name, base}) {
      if (figures_.contains(each) && !figures_.contains("cost of " + each))
        fmt::print(stderr, "{:<32} found no plan\n", each);
    }
    PrintMultiple("cost of " + name, "cost of " + base, 1);
  }

  benchmark::BenchmarkReporter* display_ = benchmark::CreateDefaultDisplayReporter();  // not owned
  std::map<std::string, double> figures_;
};

}  // namespace gangfit::bench
