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
        figures_[run.run_name.str()] = run.GetAdjustedCPUTime();
        if (const auto heap = run.counters.find("heap_bytes_per_node"); heap != run.counters.end())
          figures_["heap of " + run.run_name.str()] = heap->second * std::stod(run.run_name.args);
      }
    }
  }

  void Finalize() override {
    display_->Finalize();
    std::fflush(stdout);
    PrintSpeedup("Place/rack8", 50);
    PrintSpeedup("Place/spill128", 10);
    PrintSpeedup("Place/slices128", 10);
    PrintSpeedup("Place/block1024", 2);
    PrintSpeedup("Place/serving", 2);
    PrintSpeedup("Place/fabric16", 5);
    PrintSpeedup("NewShape", 2);
    PrintMultiple("OpenSession/65536", "OpenSession/1024", 3);
    PrintMultiple("Preempt/5120", "Recount/5120", 100);
    PrintMultiple("Preempt/65536", "Recount/65536", 100);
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

  void PrintSpeedup(const std::string& family, double goal) const {
    const std::string name = family + "/65536";
    if (const double speedup = Ratio("Recount/65536", name); speedup > 0) {
      fmt::print(stderr, "{:<22} {:7.1f} times faster than Recount (goal: {}, {})\n", name, speedup,
                 goal, speedup >= goal ? "met" : "MISSED");
    }
  }

  void PrintMultiple(const std::string& name, const std::string& base, double goal) const {
    if (const double ratio = Ratio(name, base); ratio > 0) {
      fmt::print(stderr, "{:<22} {:7.1f} times {} (goal: at most {}, {})\n", name, ratio, base,
                 goal, ratio <= goal ? "met" : "MISSED");
    }
  }

  benchmark::BenchmarkReporter* display_ = benchmark::CreateDefaultDisplayReporter();  // not owned
  std::map<std::string, double> figures_;
};

}  // namespace gangfit::bench
