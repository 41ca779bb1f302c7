// The command line.
#pragma once

#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "examples/cli/json_text.h"
#include "examples/cli/plan.h"
#include "examples/cli/pod_flags.h"
#include "fmt/format.h"
#include "gangfit/scenario.h"

namespace gangfit::cli {

struct Arguments {
  PlanOptions options;
  bool json = false;
  std::string html;
  bool asks_for_help = false;
  bool asks_for_version = false;
  bool asks_for_kinds = false;
};

// getopt_long rather than Abseil's flags, which exit with 1 on a bad flag: here that is a verdict.
class ArgumentParser {
 public:
  // Every error is InvalidArgument.
  static absl::StatusOr<Arguments> Parse(int argc, char** argv) {
    const std::array<option, 21> flags = {
        {{"help", no_argument, nullptr, kHelp},
         {"version", no_argument, nullptr, kVersion},
         {"json", no_argument, nullptr, kJson},
         {"strict", no_argument, nullptr, kStrict},
         {"budget", required_argument, nullptr, kBudget},
         {"now", required_argument, nullptr, kNow},
         {"html", required_argument, nullptr, kHtml},
         {"gang", required_argument, nullptr, kGang},
         {"pod", required_argument, nullptr, kPod},
         {"pods", required_argument, nullptr, kPods},
         {"selector", required_argument, nullptr, kSelector},
         {"tolerate", required_argument, nullptr, kTolerate},
         {"tolerate-all", no_argument, nullptr, kTolerateAll},
         {"levels", required_argument, nullptr, kLevels},
         {"domain-attribute", required_argument, nullptr, kAttribute},
         {"fit", required_argument, nullptr, kFit},
         {"empty", required_argument, nullptr, kEmpty},
         {"free", required_argument, nullptr, kFree},
         {"resource", required_argument, nullptr, kResource},
         {"max-cost", required_argument, nullptr, kMaxCost},
         {}}};
    ArgumentParser parser;
    for (int flag = 0, row = 0; parser.fault_.empty() &&
                                (flag = getopt_long(argc, argv, ":h", flags.data(), &row)) != -1;) {
      parser.TakeOption(flag, argv, flags.at(static_cast<std::size_t>(row)));
      if (parser.fault_.empty() && (parser.out_.asks_for_help || parser.out_.asks_for_version))
        return parser.out_;
    }
    if (parser.fault_.empty()) parser.TakeWords({argv + optind, argv + argc});
    if (parser.fault_.empty()) return parser.out_;
    return absl::InvalidArgumentError(parser.fault_);
  }

 private:
  enum Flag {
    kHelp = 'h',
    kVersion = 256,
    kJson,
    kStrict,
    kBudget,
    kNow,
    kHtml,
    kGang,
    kPod,
    kPods,
    kSelector,
    kTolerate,
    kTolerateAll,
    kLevels,
    kAttribute,
    kFit,
    kEmpty,
    kFree,
    kResource,
    kMaxCost
  };

  // Empty pieces are kept, to be refused.
  static std::vector<std::string> SplitAtCommas(const std::string& text) {
    std::vector<std::string> pieces;
    for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
      end = std::min(text.find(',', start), text.size());
      pieces.push_back(text.substr(start, end - start));
    }
    return pieces;
  }

  // What getopt_long has just returned.
  void TakeOption(int flag, char** argv, const option& row) {
    if (flag == ':' || (optarg != nullptr && *optarg == '\0')) {
      fault_ = fmt::format("{} needs a value", argv[optind - (*argv[optind - 1] == '\0' ? 2 : 1)]);
    } else if (flag == '?') {
      fault_ = optopt > 0 && optopt < kVersion
                   ? fmt::format("unknown option -{}", static_cast<char>(optopt))
                   : fmt::format("unknown option {}", argv[optind - 1]);
    } else {
      Take(static_cast<Flag>(flag), optarg != nullptr ? optarg : "");
      if (flag != kHelp) CheckSpelling(argv[optind - (optarg == argv[optind - 1] ? 2 : 1)], row);
    }
  }

  // getopt_long takes any unique prefix, which a later flag could make ambiguous. And a second
  // value would silently replace the first.
  void CheckSpelling(std::string_view word, const option& flag) {
    const std::string name = fmt::format("--{}", flag.name);
    if (word.substr(0, word.find('=')) != name) {
      fault_ = fmt::format("unknown option {}; did you mean {}?", word, name);
    } else if (!given_.insert(flag.val).second && flag.has_arg != no_argument &&
               flag.val != kGang) {
      fault_ = fmt::format("{} is given twice", name);
    }
  }

  void Take(Flag flag, const std::string& value) {
    PlanOptions& options = out_.options;
    if (flag == kHelp) out_.asks_for_help = true;
    if (flag == kVersion) out_.asks_for_version = true;
    if (flag == kJson) out_.json = true;
    if (flag == kStrict) options.input.strict = true;
    if (flag == kBudget) options.budget = Number("--budget", value, 0);
    if (flag == kNow) TakeNow(value);
    if (flag == kHtml) out_.html = value;
    if (flag == kGang) options.gangs.push_back(value);
    if (flag == kPod)
      TakeEntries(value, AddRequest, "--pod takes requests such as cpu=4,nvidia.com/gpu=8");
    if (flag == kPods) pod_.pods = Number("--pods", value, 1);
    if (flag == kSelector)
      TakeEntries(value, AddSelector, "--selector takes key=value, key!=value, key or !key");
    if (flag == kTolerate)
      TakeEntries(value, AddToleration,
                  "--tolerate takes key[=value][:effect], such as team=ml:NoSchedule");
    if (flag == kTolerateAll) pod_.tolerations.push_back({.op = TolerationOperator::kExists});
    if (flag == kLevels) options.input.levels = SplitAtCommas(value);
    if (flag == kAttribute) options.input.domain_attribute = value;
    if (flag == kFit) options.goal.fit = value;
    if (flag == kEmpty) options.goal.empty = SplitAtCommas(value);
    if (flag == kFree) TakeFree(value);
    if (flag == kResource) options.goal.resource = value;
    if (flag == kMaxCost) options.goal.max_cost = Number("--max-cost", value, 0);
  }

  void TakeFree(const std::string& text) {
    const std::size_t equals = text.rfind('=');
    if (equals != std::string::npos && equals > 0)
      out_.options.goal.free = {text.substr(0, equals), Number("", text.substr(equals + 1), 1)};
    if (!out_.options.goal.free || !fault_.empty())
      fault_ =
          fmt::format("--free takes a level and a count from 1, as in rack=2, not \"{}\"", text);
  }

  std::int64_t Number(std::string_view flag, std::string_view text, std::int64_t least) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < least)
      fault_ = fmt::format("{} takes a whole number from {}, not \"{}\"", flag, least, text);
    return number;
  }

  // The time is read as a scenario's `now`, so that the flag and files take the same spellings.
  void TakeNow(const std::string& text) {
    const absl::StatusOr<Scenario> scenario = ReadScenario(
        json::Object({{"format", json::String("gangfit/v1")}, {"now", json::String(text)}}));
    if (scenario.ok()) {
      out_.options.input.now = scenario->now;
    } else {
      fault_ = fmt::format("--now takes a time such as 2026-03-01T09:00:00Z, not \"{}\"", text);
    }
  }

  // Adds each entry of a list to the pod. `usage` opens the message for one that `add` refuses.
  void TakeEntries(const std::string& list, bool (&add)(const std::string&, Group&),
                   std::string_view usage) {
    for (const std::string& entry : SplitAtCommas(list)) {
      if (!add(entry, pod_)) fault_ = fmt::format("{}, not \"{}\"", usage, entry);
    }
  }

  // Puts the pod that the flags describe in place of the input's gangs.
  void FinishPod() {
    PlanOptions& options = out_.options;
    if (given_.contains(kPod)) {
      options.shape = pod_;
      if (options.command != Command::kCapacity) fault_ = "--pod goes with capacity";
      if (!options.gangs.empty()) fault_ = "--pod does not go with --gang";
      for (const auto& [name, amount] : pod_.requests) {
        if (name.starts_with("deviceclass.resource.kubernetes.io/"))
          fault_ = fmt::format("--pod takes no device class; give a Pod that requests {}", name);
      }
      return;
    }
    if (given_.contains(kPods)) fault_ = "--pods goes with --pod";
    if (given_.contains(kSelector)) fault_ = "--selector goes with --pod";
    if (given_.contains(kTolerate)) fault_ = "--tolerate goes with --pod";
    if (given_.contains(kTolerateAll)) fault_ = "--tolerate-all goes with --pod";
  }

  void CheckGoalFlags() {
    if (out_.options.command == Command::kMove) {
      if (given_.count(kFit) + given_.count(kEmpty) + given_.count(kFree) > 1)
        fault_ = "move takes one goal, so give only one of --fit, --empty and --free";
      if (given_.contains(kGang)) fault_ = "--gang does not go with move; --fit names its gang";
      return;
    }
    if (given_.contains(kFit)) fault_ = "--fit goes with move";
    if (given_.contains(kEmpty)) fault_ = "--empty goes with move";
    if (given_.contains(kFree)) fault_ = "--free goes with move";
    if (given_.contains(kResource)) fault_ = "--resource goes with move";
    if (given_.contains(kMaxCost)) fault_ = "--max-cost goes with move";
  }

  void TakeWords(const std::vector<std::string>& words) {
    constexpr std::array<std::string_view, 7> kCommands = {
        "plan", "round", "explain", "capacity", "convert", "admit", "move"};  // as Command
    if (words.empty()) {
      fault_ = "name a command, as in `gangfit plan FILE...`";
      return;
    }
    if (words[0] == "kinds") {
      out_.asks_for_kinds = true;
      if (words.size() > 1 || !given_.empty()) fault_ = "kinds takes no file and no option";
      return;
    }
    const auto* const known = std::find(kCommands.begin(), kCommands.end(), words[0]);
    PlanOptions& options = out_.options;
    options.command =
        static_cast<Command>(known == kCommands.end() ? 0 : known - kCommands.begin());
    options.files.assign(words.begin() + 1, words.end());
    options.input.for_measure = options.command == Command::kCapacity;
    const bool has_no_page =
        options.command == Command::kConvert || options.command == Command::kAdmit;
    options.input.for_round = options.command == Command::kRound ||
                              options.command == Command::kConvert ||
                              options.command == Command::kAdmit;
    options.input.for_turns = !has_no_page && options.command != Command::kCapacity;
    options.input.allow_unknown_pools = options.command == Command::kConvert;
    options.explains = options.command == Command::kExplain || !out_.html.empty();
    // Moves are among the remedies, which only gangs that take turns get.
    options.input.for_moves =
        options.command == Command::kMove ||
        (options.explains && options.input.for_turns && !options.input.for_round);
    FinishPod();
    CheckGoalFlags();
    if (!out_.html.empty() && has_no_page)
      fault_ = fmt::format("--html does not go with {}", words[0]);
    if (options.files.empty())
      fault_ = fmt::format("{} needs a file, or - for standard input", words[0]);
    if (known == kCommands.end())
      fault_ = fmt::format(
          "unknown command \"{}\"; there are plan, explain, move, capacity, convert, round, admit "
          "and kinds",
          words[0]);
  }

  Arguments out_;
  std::set<int> given_;
  Group pod_{.name = "pod", .pods = 1};
  std::string fault_;
};

}  // namespace gangfit::cli
