// Rules of a manifest that a plan does not honour. Each becomes a warning, or an error in strict
// mode, and a hard one leaves a verdict open.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/origin.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// What a rule could do to a verdict if it were evaluated.
enum class Effect : std::uint8_t {
  kNone,         // it is soft
  kMayBar,       // a gang that fits without it may not fit
  kMayAdmit,     // a gang that does not fit without it may fit
  kEither,       // both of those
  kMayTolerate,  // it may bar, and it may admit only by adding tolerations
};

inline bool MayBar(Effect effect) { return effect != Effect::kNone && effect != Effect::kMayAdmit; }
inline bool MayAdmit(Effect effect) {
  return effect == Effect::kMayAdmit || effect == Effect::kEither;
}

// A rule that bears on where pods may go, and that a plan does not honour. It points into its
// document.
struct IgnoredRule {
  Field field;
  std::string rule;  // its short name
  Effect effect = Effect::kMayBar;
};
using IgnoredRules = std::vector<IgnoredRule>;

// An ignored rule in a form that outlives its document.
struct Notice {
  std::string rule;
  std::string message;  // with its file and line; empty for a rule that has no field
  Effect effect = Effect::kMayBar;

  static Notice Of(const IgnoredRule& ignored);
  // Where it was read makes no difference.
  bool operator==(const Notice& other) const { return rule == other.rule; }
};

// Returns the name of the rule that an object stands for when it is not in the input. `plural` is
// what kubectl calls its kind.
std::string Missing(std::string_view kind, std::string_view name, std::string_view plural);

// Adds to `ignored` the annotations by which a pod asks its scheduler for a topology, but for those
// that are `honoured`.
void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored,
                                const std::set<std::string, std::less<>>& honoured = {});

// An unknown field is misspelt or newer than this reader, and either way it may be a constraint.
IgnoredRule UnknownField(const Field& field);

// Adds the keys of `map` that are not `known`.
void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored);

}  // namespace gangfit::manifests
