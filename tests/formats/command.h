// Runs the built command, from the source root.
#pragma once

#include <sys/wait.h>

#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "fmt/format.h"
#include "nlohmann/json.hpp"
#include "tests/support/catch.h"

namespace gangfit::formats_test {

struct Result {
  int status = 0;
  std::string out;
  std::string err;
  double seconds = 0;

  [[nodiscard]] nlohmann::json Gangs() const {
    INFO(err);
    REQUIRE(status <= 1);
    return nlohmann::json::parse(out).at("gangs");
  }
};

inline std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline std::string NewFolder() {
  std::string folder = std::filesystem::temp_directory_path() / "gangfit-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  return folder;
}

inline Result Shell(const std::string& command, const std::string& input) {
  const std::string folder = NewFolder();
  std::ofstream(folder + "/in") << input;
  const auto start = std::chrono::steady_clock::now();
  const int status =
      std::system(fmt::format("{0} <'{1}/in' >'{1}/out' 2>'{1}/err'", command, folder).c_str());
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  Result result{WEXITSTATUS(status), Contents(folder + "/out"), Contents(folder + "/err"),
                took.count()};
  std::filesystem::remove_all(folder);
  REQUIRE(WIFEXITED(status));
  return result;
}

inline Result Gangfit(const std::string& arguments, const std::string& input = "",
                      const std::string& shell_before = "") {
  return Shell(fmt::format("{}'{}' {}", shell_before, GANGFIT_COMMAND, arguments), input);
}

}  // namespace gangfit::formats_test
