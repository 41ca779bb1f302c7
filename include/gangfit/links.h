// Reads how closely a node's GPUs are linked.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/model.h"

namespace gangfit {

// Reads the output of `nvidia-smi topo -m` or `topo -mp` as a node's links, one for each pair of
// GPUs. `ids[i]` names GPUi, and there must be one for each. The scores are SYS (or SOC) 10,
// NODE 20, PHB 30, PXB 40, PIX 50, and 100 for each NVLink. NICs, affinities, terminal codes and
// the text around the matrix are passed over. InvalidArgument names the line, cell and cause.
absl::StatusOr<std::vector<DeviceLink>> ParseLinkMatrix(std::string_view text,
                                                        const std::vector<std::string>& ids);

}  // namespace gangfit
