// The gangfit command: its output and exit statuses. plan.cc has the calls to the library.
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/cli/admission_report.h"
#include "examples/cli/arguments.h"
#include "examples/cli/branch.h"
#include "examples/cli/help.h"
#include "examples/cli/kinds.h"
#include "examples/cli/page.h"
#include "examples/cli/plan.h"
#include "examples/cli/report.h"
#include "examples/cli/summaries.h"
#include "gangfit/plan.h"

namespace gangfit::cli {
namespace {

constexpr int kSuccess = 0;
constexpr int kNotPlaced = 1;
constexpr int kBadInput = 2;
constexpr int kFailure = 3;

int Fail(int exit_status, std::string_view message) {
  std::cerr << "gangfit: " << Printable(message) << '\n';
  return exit_status;
}

int Print(std::string_view text, int exit_status) {
  std::cout << text << std::flush;
  return std::cout ? exit_status : Fail(kFailure, "cannot write to standard output");
}

// A path that cannot be opened is a bad argument. A write that then fails is not the user's fault.
int WritePage(const Arguments& arguments, const Run& run) {
  const std::string& path = arguments.html;
  const auto fail = [&](int exit_status, const char* why) {
    return Fail(exit_status, "--html: cannot write " + path + ": " + why);
  };
  if (path == "-") return fail(kBadInput, "standard output has the report, so name a file");
  for (const std::string& input : run.files) {
    std::error_code missing;
    if (std::filesystem::equivalent(path, input, missing)) return fail(kBadInput, "it is an input");
  }
  const std::string page = HtmlReport(run);
  std::ofstream file(path, std::ios::binary);
  if (!file) return fail(kBadInput, std::strerror(errno));
  file << page;
  file.close();
  return file ? kSuccess : fail(kFailure, std::strerror(errno));
}

bool IsAllPlanned(const Run& run) {
  if (run.moves) return run.moves->plan.verdict == MoveVerdict::kPlanned;
  return std::all_of(run.outcomes.begin(), run.outcomes.end(), [](const Outcome& outcome) {
    return outcome.plan.verdict == Verdict::kPlaced;
  });
}

int Main(int argc, char** argv) {
  const absl::StatusOr<Arguments> arguments = ArgumentParser::Parse(argc, argv);
  if (!arguments.ok())
    return Fail(kBadInput, std::string(arguments.status().message()) + "; see gangfit --help");
  if (arguments->asks_for_help) return Print(kHelp, kSuccess);
  if (arguments->asks_for_version) return Print("gangfit " GANGFIT_VERSION "\n", kSuccess);
  if (arguments->asks_for_kinds) {
    const absl::StatusOr<std::string> resources = ResourcesToFetch(std::cin);
    return resources.ok() ? Print(*resources, kSuccess)
                          : Fail(kBadInput, std::string(resources.status().message()));
  }

  const absl::StatusOr<Run> run = PlanFiles(arguments->options);
  if (!run.ok())
    return Fail(absl::IsInvalidArgument(run.status()) ? kBadInput : kFailure,
                std::string(run.status().message()));
  for (const std::string& warning : arguments->json ? run->warnings : SumUpWarnings(run->warnings))
    std::cerr << "gangfit: warning: " << Printable(warning) << '\n';
  const Command command = arguments->options.command;
  if (command == Command::kConvert) return Print(run->scenario, kSuccess);
  if (command == Command::kAdmit) {
    const std::vector<Admission>& gangs = run->admissions;
    const bool all_admitted =
        std::all_of(gangs.begin(), gangs.end(), std::mem_fn(&Admission::IsAdmitted));
    return Print(arguments->json ? AdmissionJson(gangs) : AdmissionTrees(gangs),
                 all_admitted ? kSuccess : kNotPlaced);
  }
  if (const int status = arguments->html.empty() ? kSuccess : WritePage(*arguments, *run);
      status != kSuccess)
    return status;
  return Print(arguments->json ? JsonReport(*run, command) : TreeReport(*run, command),
               IsAllPlanned(*run) ? kSuccess : kNotPlaced);
}

}  // namespace
}  // namespace gangfit::cli

int main(int argc, char** argv) {
  try {
    std::ios::sync_with_stdio(false);
    return gangfit::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    return gangfit::cli::Fail(gangfit::cli::kFailure, error.what());
  }
}
