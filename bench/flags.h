#pragma once

#include <getopt.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "bench/csv.h"

namespace gangfit::replay {

using Flags = std::map<std::string, std::string>;  // by long name

// Reads all of the arguments after the first. Each list has long names, and --help is always known.
inline Flags ReadFlags(int argc, char** argv, const std::vector<const char*>& with_values,
                       const std::vector<const char*>& switches) {
  std::vector<option> known{{"help", no_argument, nullptr, 0}};
  for (const char* name : with_values) known.push_back({name, required_argument, nullptr, 0});
  for (const char* name : switches) known.push_back({name, no_argument, nullptr, 0});
  known.emplace_back();
  Flags given;
  int index = 0;
  for (int flag = 0; (flag = getopt_long(argc, argv, ":h", known.data(), &index)) != -1;) {
    if (flag == ':') throw BadInput(std::string(argv[optind - 1]) + " needs a value");
    if (flag == '?') throw BadInput("unknown option " + std::string(argv[optind - 1]));
    given[flag == 'h' ? "help" : known[static_cast<std::size_t>(index)].name] =
        optarg != nullptr ? optarg : "";
  }
  if (optind != argc) throw BadInput("unexpected argument " + std::string(argv[optind]));
  return given;
}

}  // namespace gangfit::replay
