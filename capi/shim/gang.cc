// The messages that ask for a placement: a gang and its options.
#include <array>
#include <optional>
#include <vector>

#include "capi/shim/convert.h"
#include "capi/shim/documents.h"
#include "capi/shim/fields.h"
#include "capi/shim/group_tree.h"
#include "capi/shim/records.h"

namespace gangfit::capi {
namespace {

constexpr std::array kTolerationOperators = {TolerationOperator::kEqual,
                                             TolerationOperator::kExists};
constexpr std::array kLabelOperators = {LabelOperator::kIn,     LabelOperator::kNotIn,
                                        LabelOperator::kExists, LabelOperator::kDoesNotExist,
                                        LabelOperator::kGt,     LabelOperator::kLt};
constexpr std::array kDeviceRules = {DeviceRule::kNone, DeviceRule::kPreferred,
                                     DeviceRule::kRequired};
constexpr std::array kMoveRules = {Moves::kNever, Moves::kWhole, Moves::kSingly};
constexpr std::array kPolicies = {SharePolicy::kLeastFragmentation, SharePolicy::kBinpack,
                                  SharePolicy::kSpread};

// Reads one group at a time, without its children.
class GroupReader {
 public:
  explicit GroupReader(const gangfit_gang& message)
      : text_(message.strings),
        maps_(message),
        terms_(message.terms, "terms"),
        requirements_(message.requirements, "requirements"),
        values_(message.values, "values"),
        tolerations_(message.tolerations, "tolerations") {}

  [[nodiscard]] Group Read(const gangfit_group& record) const {
    Group group = ReadOutline(text_, record);

    group.required = text_(record.required);
    group.preferred = text_(record.preferred);
    group.spread_pods = ReadSpread(record.spread_pods);
    group.spread_replicas = ReadSpread(record.spread_replicas);
    group.requests = maps_.ReadResources(record.requests);
    group.node_selector = maps_.ReadLabels(record.node_selector);
    group.node_affinity = terms_.Map(
        record.node_affinity, [&](const gangfit_affinity_term& term) { return ReadTerm(term); });
    group.tolerations = ReadTolerations(record.tolerations);
    group.shares = maps_.ReadShares(record.shares);
    group.device_domain = ReadEnum(kDeviceRules, record.device_domain, "device_domain");
    group.fabric = ReadEnum(kDeviceRules, record.fabric, "fabric");
    group.device_resources = values_.Map(record.device_resources, text_);
    group.max_replicas = record.max_replicas;
    group.max_pods = record.max_pods;
    group.spares = record.spares;
    if (record.claims_json.size > 0) group.claims = ReadClaimsJson(text_(record.claims_json));
    group.moves = ReadEnum(kMoveRules, record.moves, "moves");
    return group;
  }

  [[nodiscard]] std::vector<Toleration> ReadTolerations(gangfit_range range) const {
    return tolerations_.Map(range,
                            [&](const gangfit_toleration& each) { return ReadToleration(each); });
  }

 private:
  [[nodiscard]] std::optional<Spread> ReadSpread(const gangfit_spread& spread) const {
    if (spread.level.size == 0 && spread.max == 0) return std::nullopt;
    return Spread{.level = text_(spread.level), .max = spread.max == 0 ? 1 : spread.max};
  }

  [[nodiscard]] AffinityTerm ReadTerm(const gangfit_affinity_term& term) const {
    return requirements_.Map(term.requirements, [&](const gangfit_label_requirement& record) {
      return LabelRequirement{.key = text_(record.key),
                              .op = ReadEnum(kLabelOperators, record.op, "operator"),
                              .values = values_.Map(record.values, text_)};
    });
  }

  [[nodiscard]] Toleration ReadToleration(const gangfit_toleration& record) const {
    return {.key = text_(record.key),
            .op = ReadEnum(kTolerationOperators, record.op, "operator"),
            .value = text_(record.value),
            .effect = ReadEnum(kEffects, record.effect, "effect")};
  }

  Strings text_;
  MapReader maps_;
  Records<gangfit_affinity_term> terms_;
  Records<gangfit_label_requirement> requirements_;
  Records<gangfit_string> values_;
  Records<gangfit_toleration> tolerations_;
};

Gang ToGang(const gangfit_gang& message) {
  RequireKnownFlags(message.flags,
                    GANGFIT_GANG_PREEMPT | GANGFIT_GANG_NOT_PREEMPTIBLE | GANGFIT_GANG_REPAIR);
  const Strings text(message.strings);
  const Records<gangfit_group> groups(message.groups, "groups");
  const Records<gangfit_fallback> away(message.away, "away");
  const GroupReader reader(message);
  Gang gang{.root = ReadTree(groups, groups.All(),
                             [&](const gangfit_group& record) { return reader.Read(record); }),
            .priority = message.priority,
            .preempt = (message.flags & GANGFIT_GANG_PREEMPT) != 0,
            .preemptible = (message.flags & GANGFIT_GANG_NOT_PREEMPTIBLE) == 0,
            .queue = text(message.queue),
            .pools = Records<gangfit_string>(message.values, "values").Map(message.pools, text),
            .away = away.Map(
                away.All(),
                [&](const gangfit_fallback& record) {
                  return Fallback{reader.ReadTolerations(record.tolerations), record.priority};
                }),
            .repair = (message.flags & GANGFIT_GANG_REPAIR) != 0};
  if (message.hold_until_ns != 0) gang.hold_until = absl::FromUnixNanos(message.hold_until_ns);
  if (message.wait_until_ns != 0 || message.wait_score != 0)
    gang.wait = {message.wait_score, absl::FromUnixNanos(message.wait_until_ns)};
  return gang;
}

PlaceOptions ToOptions(const gangfit_place_options& message) {
  RequireKnownFlags(message.flags, GANGFIT_OPTIONS_USE_RELEASING | GANGFIT_OPTIONS_HAS_CANDIDATES);
  const Strings text(message.strings);
  const Records<gangfit_node_mask> masks(message.masks, "masks");
  const Records<gangfit_string> nodes(message.nodes, "nodes");

  PlaceOptions options;
  options.deadline = ReadDeadline(message.timeout_ns);
  options.masks = masks.Map(masks.All(), [&](const gangfit_node_mask& record) {
    RequireKnownFlags(record.flags, GANGFIT_MASK_HAS_ALLOW);
    NodeMask mask;
    mask.group = text(record.group);
    mask.rule = text(record.rule);
    mask.deny = nodes.Map(record.deny, text);
    mask.avoid = nodes.Map(record.avoid, text);
    mask.topology = text(record.topology);
    mask.level = text(record.level);
    if ((record.flags & GANGFIT_MASK_HAS_ALLOW) != 0) {
      mask.allow = nodes.Map(record.allow, text);
    } else if (record.allow.count != 0) {
      Refuse("allow is set without its flag");
    }
    return mask;
  });
  options.hints = nodes.Map(message.hints, text);
  if ((message.flags & GANGFIT_OPTIONS_HAS_CANDIDATES) != 0) {
    const Records<gangfit_candidate> candidates(message.candidates, "candidates");
    options.candidates = candidates.Map(candidates.All(), [&](const gangfit_candidate& record) {
      RequireKnownFlags(record.flags, GANGFIT_CANDIDATE_HAS_COST);
      return Candidate{text(record.pod), record.rank,
                       ReadFlagged(record.cost, record.flags, "cost").value_or(1)};
    });
  } else if (message.candidates.count != 0) {
    Refuse("candidates is set without its flag");
  }
  options.use_releasing = (message.flags & GANGFIT_OPTIONS_USE_RELEASING) != 0;
  options.budget = message.budget;
  options.share_policy = ReadEnum(kPolicies, message.share_policy, "share_policy");
  if (message.cancel != nullptr) options.cancel = &message.cancel->flag;
  return options;
}

}  // namespace

Gang ReadGang(const gangfit_gang* message) { return ReadMessage(message, "gang", ToGang); }

PlaceOptions ReadOptions(const gangfit_place_options* message) {
  return message == nullptr ? PlaceOptions() : ReadMessage(message, "options", ToOptions);
}

}  // namespace gangfit::capi
