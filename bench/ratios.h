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
        times_[run.run_name.str()] = run.GetAdjustedCPUTime();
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
    if (const double growth = Ratio("OpenSession/65536", "OpenSession/1024"); growth > 0) {
      fmt::print(stderr, "{:<22} {:7.1f} times its time at 1024 (goal: at most 3, {})\n",
                 "OpenSession/65536", growth, growth <= 3 ? "met" : "MISSED");
    }
  }

 private:
  // 0 unless both have run.
  double Ratio(const std::string& above, const std::string& below) const {
    if (!times_.contains(above) || !times_.contains(below)) return 0;
    return times_.at(above) / times_.at(below);
  }

  void PrintSpeedup(const std::string& family, double goal) const {
    const std::string name = family + "/65536";
    if (const double speedup = Ratio("Recount/65536", name); speedup > 0) {
      fmt::print(stderr, "{:<22} {:7.1f} times faster than Recount (goal: {}, {})\n", name, speedup,
                 goal, speedup >= goal ? "met" : "MISSED");
    }
  }

  benchmark::BenchmarkReporter* display_ = benchmark::CreateDefaultDisplayReporter();  // not owned
  std::map<std::string, double> times_;
};

}  // namespace gangfit::bench
