// Usage: gangfit_reading GANGFIT NODES
// Times the command on a large dump against the bare parser of the same file, in turns.
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/kubectl_dump.h"
#include "fmt/format.h"
#include "nlohmann/json.hpp"

namespace gangfit::bench {
namespace {

// Both take every token and keep none.
bool ScanYaml(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  yaml_parser_t parser;
  if (!file || yaml_parser_initialize(&parser) == 0) return false;
  yaml_parser_set_input_file(&parser, file.get());
  bool ended = false;
  for (yaml_event_t event; !ended && yaml_parser_parse(&parser, &event) != 0;
       yaml_event_delete(&event))
    ended = event.type == YAML_STREAM_END_EVENT;
  yaml_parser_delete(&parser);
  return ended;
}
bool ScanJson(const std::string& path) { return nlohmann::json::accept(std::ifstream(path)); }

double ParserSeconds(const std::string& path, bool as_json) {
  const std::clock_t start = std::clock();
  if (!(as_json ? ScanJson(path) : ScanYaml(path)))
    throw std::runtime_error("cannot parse " + path);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

rusage Plan(std::string command, std::string path) {
  std::string verb = "plan";
  std::string levels = "--levels=example.com/rack";
  const std::array<char*, 5> arguments = {command.data(), verb.data(), levels.data(), path.data()};
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, command.c_str(), &quiet, nullptr, arguments.data(), nullptr);
  posix_spawn_file_actions_destroy(&quiet);
  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(child, &status, 0, &usage) != child || status != 0)
    throw std::runtime_error(command + " did not place the gang");
  return usage;
}

double Seconds(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

void Compare(const std::string& command, std::int64_t nodes, bool as_json) {
  const std::string path =
      std::filesystem::temp_directory_path() / fmt::format("gangfit-dump-{}", getpid());
  {
    std::ofstream file(path);
    KubectlDump::Write(nodes, as_json, file);
  }
  std::array<double, 3> parser{};
  std::array<double, 3> ours{};
  std::int64_t kibibytes = 0;
  for (std::size_t turn = 0; turn < parser.size(); ++turn) {
    parser[turn] = ParserSeconds(path, as_json);
    const rusage usage = Plan(command, path);
    ours[turn] = Seconds(usage.ru_utime) + Seconds(usage.ru_stime);
    kibibytes = std::max<std::int64_t>(kibibytes, usage.ru_maxrss);
  }
  std::sort(parser.begin(), parser.end());
  std::sort(ours.begin(), ours.end());
  fmt::print("{}: file {} MiB, memory {} MiB; parser {:.2f} s, plan {:.2f} s, ratio {:.2f}\n",
             as_json ? "JSON" : "YAML", std::filesystem::file_size(path) >> 20U, kibibytes / 1024,
             parser[1], ours[1], ours[1] / parser[1]);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace gangfit::bench

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() != 2) throw std::runtime_error("usage: gangfit_reading GANGFIT NODES");
    for (const bool as_json : {false, true})
      gangfit::bench::Compare(words[0], std::stoll(words[1]), as_json);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
