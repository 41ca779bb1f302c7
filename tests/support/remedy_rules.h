// The reference model of remedies: the problem that each one turns a problem into.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "gangfit/advice.h"
#include "tests/support/neighbour_rules.h"
#include "tests/support/problem.h"

namespace gangfit::test {

// With the remedy carried out, or one that goes `short_by` less far. Its victims are still there.
inline Problem Remedied(Problem problem, const Remedy& remedy, std::int64_t short_by = 0) {
  Walk(problem.cluster, problem.gang.root,
       [&](Group& group, const std::string& stem, const Topology&) {
         if (remedy.kind == RemedyKind::kDeviceRules) {
           group.fabric = std::min(group.fabric, DeviceRule::kPreferred);
           group.device_domain = std::min(group.device_domain, DeviceRule::kPreferred);
         }
         if (remedy.message.starts_with("make every")) group.required.clear();
         if (stem != remedy.group) return;
         if (remedy.kind == RemedyKind::kLevel) group.required = remedy.level;
         if (remedy.kind == RemedyKind::kFewerPods) group.min_pods = remedy.count + short_by;
         if (remedy.kind == RemedyKind::kFewerCopies) group.min_replicas = remedy.count + short_by;
         if (remedy.kind == RemedyKind::kSpread)
           (remedy.message.find(" replica") == std::string::npos ? group.spread_pods
                                                                 : group.spread_replicas) =
               Spread{remedy.level, remedy.count - short_by};
       });
  for (Node& node : problem.cluster.nodes) {
    if (Has(remedy.nodes, node.name) && (short_by == 0 || node.name != remedy.nodes[0]))
      node.unschedulable = false;
  }
  if (remedy.kind == RemedyKind::kReleasing) problem.options.use_releasing = true;
  return problem;
}

}  // namespace gangfit::test
