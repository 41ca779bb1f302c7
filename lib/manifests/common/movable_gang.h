// Running pods as a gang that Session::PlanMoves can move.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/manifests/common/workload.h"

namespace gangfit::manifests {

// Its tree has just the pods that run, with their own rules. Every group has one copy, so that each
// leaf can have masks of its own. The pods join it only while moves are planned.
struct MovableGang {
  struct Place {
    std::size_t pod = 0;  // its position among the running pods
    std::string path;
    std::int32_t index = 0;
  };

  Workload workload;
  std::string job;       // what its steps are called; several of these may share it
  bool is_gang = false;  // it stands for the running pods of the input's gang of the same name
  std::vector<Place> places;
};

}  // namespace gangfit::manifests
