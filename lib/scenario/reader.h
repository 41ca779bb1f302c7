// The scenario reader, for callers that have parsed the document themselves.
#pragma once

#include <map>
#include <string_view>
#include <utility>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/scenario.h"
#include "lib/scenario/document.h"

namespace gangfit {

// Reads a scenario, with each list in the document's order. A fault goes to the document's status.
Scenario ReadScenario(const Field& root);

// What a running member's entry leaves out, for its leaf and its gang to supply.
struct Omissions {
  static Omissions Of(const Field& entry);

  bool requests = false;
  bool shares = false;
  bool priority = false;
  bool preemptible = false;
  bool queue = false;
};

// Supplies what running members left out, from the gangs that it has been given.
class MemberDefaults {
 public:
  // Borrows the gang. Of two with one name, the first counts.
  void Add(const Gang& gang);
  // Sets the omitted fields from the member's leaf and gang. Returns false, and changes nothing, if
  // no gang has such a member.
  bool Fill(const Omissions& omitted, Pod& member) const;

 private:
  std::map<std::string_view, std::pair<const Gang*, detail::GangPaths>> gangs_;
};

}  // namespace gangfit
