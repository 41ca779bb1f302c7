// Messages of the C ABI about a few names: mostly valid, and now and then damaged.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gangfit.h"
#include "tests/fuzz/dice.h"

namespace gangfit::fuzz {

inline constexpr std::string_view kPoolSetup = R"({"format": "gangfit/v1",
    "pools": [{"name": "a"}, {"name": "b", "awayPools": ["a"]}],
    "queues": [{"name": "q0"}, {"name": "q1", "weight": 2}]})";

inline constexpr std::int64_t kSecond = 1'000'000'000;

// Owns what one message points to. Make a single message with each.
class Message {
 public:
  explicit Message(Dice& dice) : dice_(&dice) {}

  // The topology, a provider and the first nodes.
  gangfit_changes Setup() {
    gangfit_changes changes{.size = sizeof changes, .now_ns = kSecond};
    changes.topologies_json = Add(R"({"format": "gangfit/v1", "topologies": [{"name": "t",
        "levels": [{"name": "block", "key": "block"}, {"name": "rack", "key": "rack"},
                   {"name": "host", "key": "kubernetes.io/hostname"}]}]})");
    changes.device_settings_json = Add(R"({"providers": [{"name": "p", "resources": ["x/npu"]}]})");
    for (const char* name : {"n0", "n1", "n2", "n3"}) Push(Node(name));
    return Finish(changes);
  }

  gangfit_changes Changes(bool for_session) {
    gangfit_changes changes{.size = sizeof changes};
    if (!for_session && dice_->OneIn(3)) Push(Node(NodeName()));
    if (!for_session && dice_->OneIn(8)) changes.removed_nodes = Names({NodeName()});
    if (!for_session && dice_->OneIn(3)) changes.now_ns = Time();
    for (const char* name : {"p0", "p1", "p2", "p3"}) {
      if (dice_->OneIn(2)) Push(Pod(name));
    }
    if (dice_->OneIn(3)) changes.removed_pods = Names({PodName()});
    if (dice_->OneIn(4)) Push(Tree(GangName()));
    if (dice_->OneIn(8)) changes.removed_gangs = Names({GangName()});
    if (dice_->OneIn(8)) changes.removed_holds = Names({GangName()});
    if (dice_->OneIn(6))
      Push(gangfit_hold{Add(GangName()), Push(Add(NodeName())), Time(), Priority(), Bits(1)});
    if (dice_->OneIn(6))
      Push(gangfit_disruption_budget{Add("web"), Push(Add(PodName())), dice_->Below(2)});
    if (!for_session && dice_->OneIn(8)) changes.pool_setup_json = Add(std::string(kPoolSetup));
    return Finish(changes);
  }

  gangfit_gang Gang(const char* name) {
    Tree(name);
    return GangOfTree();
  }

  // A single leaf that may move, with places for the pods of Members().
  gangfit_gang Mover(const char* name) {
    gangfit_group root{.name = Add(name), .moves = GANGFIT_MOVES_WHOLE + dice_->Below(2)};
    AddRules(root);
    MakeLeaf(root);
    root.pods = 3;
    Push(root);
    return GangOfTree();
  }

  gangfit_place_options Options() {
    gangfit_place_options options{.size = sizeof options,
                                  .budget = 1 + 20 * (255 - std::int64_t{dice_->Below(256)}),
                                  .flags = dice_->OneIn(4) ? Bits(2) : 0,
                                  .share_policy = dice_->Below(3)};
    if (dice_->OneIn(4)) options.hints = Push(Add(NodeName()));
    if (dice_->OneIn(4)) Push(gangfit_node_mask{.deny = Push(Add(NodeName()))});
    if ((options.flags & GANGFIT_OPTIONS_HAS_CANDIDATES) != 0) {
      for (const char* pod : {"p0", "p1", "p2"})
        Push(gangfit_candidate{Add(pod), Priority(), Cost(), GANGFIT_CANDIDATE_HAS_COST});
    }
    Expose(options.masks, All<gangfit_node_mask>());
    Expose(options.nodes, All<gangfit_string>());
    Expose(options.candidates, All<gangfit_candidate>());
    options.strings = strings();
    return options;
  }

  // One that a host has made up.
  gangfit_plan Plan(const char* gang) {
    gangfit_plan plan{.size = sizeof plan, .gang = Add(gang), .verdict = GANGFIT_PLACED};
    for (std::uint32_t pods = dice_->Below(4); pods > 0; --pods)
      Push(gangfit_placed_pod{Add(Path()), Add(NodeName()), dice_->Around(0, 2), Uses()});
    if (dice_->OneIn(3)) Push(gangfit_eviction{Add(PodName()), Add(NodeName())});
    if (dice_->OneIn(6)) Push(gangfit_hold{Add(gang), Push(Add(NodeName())), Time()});
    Expose(plan.pods, All<gangfit_placed_pod>());
    Expose(plan.device_uses, All<gangfit_device_use>());
    Expose(plan.evictions, All<gangfit_eviction>());
    Expose(plan.holds, All<gangfit_hold>());
    Expose(plan.values, All<gangfit_string>());
    plan.strings = strings();
    return plan;
  }

  // Running members of a gang whose root is a leaf.
  gangfit_changes Members(const char* gang) {
    std::int32_t index = 0;
    for (const char* name : {"p0", "p1", "p2"}) {
      Push(gangfit_pod{.name = Add(name),
                       .node = Add(NodeName()),
                       .requests = Requests(),
                       .gang = Add(gang),
                       .index = index++});
    }
    return Finish({.size = sizeof(gangfit_changes)});
  }

  gangfit_move_goal Goal() {
    gangfit_move_goal goal{.size = sizeof goal};
    const std::uint32_t kind = dice_->Below(3);
    if (kind == 0 || dice_->OneIn(32)) Push(Add(NodeName()));
    if (kind == 1) goal.fit = Add(GangName());
    if (kind == 2) {
      goal.free_level = Level();
      goal.free_resource = Add(dice_->Pick({"cpu", "x/gpu"}));
      goal.free_count = Count(1, 3);
    }
    if (dice_->OneIn(4)) {
      goal.flags = GANGFIT_GOAL_HAS_MAX_COST;
      goal.max_cost = Count(0, 3);
    }
    Expose(goal.empty, All<gangfit_string>());
    goal.strings = strings();
    return goal;
  }

  // One that a host has made up.
  gangfit_move_plan MovePlan(const gangfit_plan* fitted) {
    gangfit_move_plan plan{.size = sizeof plan,
                           .fitted = fitted,
                           .verdict = GANGFIT_MOVE_PLANNED,
                           .cost = Count(0, 3)};
    for (std::uint32_t steps = dice_->Below(4); steps > 0; --steps) {
      const gangfit_moved_pod pod{Add(PodName()), Add(NodeName()), Add(NodeName()), Uses()};
      const gangfit_range pods = Push(pod);
      if (pods.first > 0 && dice_->OneIn(2)) {
        ++All<gangfit_move_step>().back().pods.count;
      } else {
        Push(gangfit_move_step{Add(GangName()), pods});
      }
    }
    Expose(plan.steps, All<gangfit_move_step>());
    Expose(plan.pods, All<gangfit_moved_pod>());
    Expose(plan.device_uses, All<gangfit_device_use>());
    plan.strings = strings();
    return plan;
  }

  gangfit_inventory_update Inventory() {
    const std::string node = NodeName();
    const std::string device = R"(, "resourceName": "x/npu", "localDomain": "d", "health": ")" +
                               std::string(dice_->OneIn(6) ? "Unhealthy" : "Healthy") + "\"}";
    const std::string document =
        R"({"apiVersion": "topology.volcano.sh/v1alpha1", "observedAt": "1970-01-01T00:00:01Z",
        "generation": )" +
        std::to_string(1 + dice_->Below(4)) + R"(, "devices": [{"id": ")" + node + "-0\"" + device +
        R"(, {"id": ")" + node + "-1\"" + device +
        R"(], "localDomains": [{"id": "d", "devices": [")" + node + R"(-0", ")" + node +
        R"(-1"]}]})";
    gangfit_inventory_update update{.size = sizeof update, .provider = Add("p"), .node = Add(node)};
    if (!dice_->OneIn(8)) update.document = Add(document);
    update.strings = strings();
    return update;
  }

  gangfit_array PodNames(std::size_t count) {
    const std::size_t first = dice_->Below(8);
    for (std::size_t i = 0; i < count; ++i) Push(Add("p" + std::to_string(first + i)));
    gangfit_array names{};
    Expose(names, All<gangfit_string>());
    return names;
  }

  // Once all its strings are in.
  gangfit_text strings() {
    table_.shrink_to_fit();
    if (!table_.empty() && dice_->OneIn(64)) Damage(table_.data(), table_.size());
    return {table_.data(), table_.size()};
  }

 private:
  const char* NodeName() { return dice_->Pick({"n0", "n1", "n2", "n3", "n4"}); }
  const char* PodName() { return dice_->Pick({"p0", "p1", "p2", "p3", "p4", "p5"}); }
  const char* GangName() { return dice_->Pick({"g0", "g1"}); }
  const char* Path() { return dice_->Pick({"", "a", "b", "a[1]", "b[0]", "a/a", "a[1]/b"}); }
  gangfit_string Level() { return Add(dice_->Pick({"rack", "block", "host"})); }
  std::int64_t Time() { return dice_->OneIn(64) ? INT64_MAX : kSecond * (2 + dice_->Below(256)); }
  std::int32_t Priority() { return dice_->Around(0, 2); }
  std::int32_t Cost() { return dice_->Around(0, 3); }
  std::int64_t Count(std::int64_t least, std::int64_t most) { return dice_->Around(least, most); }
  std::uint32_t Bits(std::uint32_t count) { return dice_->Below(1U << count); }

  gangfit_string Add(std::string_view text) {
    table_.insert(table_.end(), text.begin(), text.end());
    return {static_cast<std::uint32_t>(table_.size() - text.size()),
            static_cast<std::uint32_t>(text.size())};
  }

  template <typename Record>
  std::vector<Record>& All() {
    return std::get<std::vector<Record>>(records_);
  }

  template <typename Record>
  gangfit_range Push(const Record& record) {
    All<Record>().push_back(record);
    return {static_cast<std::uint32_t>(All<Record>().size() - 1), 1};
  }

  template <typename Record>
  gangfit_range PushEach(std::initializer_list<Record> records) {
    const auto first = static_cast<std::uint32_t>(All<Record>().size());
    for (const Record& record : records) Push(record);
    return {first, static_cast<std::uint32_t>(records.size())};
  }

  gangfit_array Names(std::initializer_list<const char*> names) {
    std::vector<gangfit_string>& list = lists_.emplace_back();
    for (const char* name : names) list.push_back(Add(name));
    return GANGFIT_ARRAY(list.data(), list.size());
  }

  void Damage(void* data, std::size_t size) {
    const std::size_t high = dice_->Below(256);
    static_cast<unsigned char*>(data)[(256 * high + dice_->Below(256)) % size] =
        static_cast<unsigned char>(dice_->Below(256));
  }

  // With no spare capacity, so that AddressSanitizer sees any read past the end.
  template <typename Record>
  void Expose(gangfit_array& array, std::vector<Record>& records) {
    records.shrink_to_fit();
    array = GANGFIT_ARRAY(records.data(), records.size());
    if (records.empty() || !dice_->OneIn(48)) return;
    const std::uint32_t fault = dice_->Below(8);
    if (fault == 0) array.data = nullptr;
    if (fault == 1) array.stride = dice_->Below(std::min<std::uint32_t>(sizeof(Record), 256));
    if (fault == 2) array.count = dice_->Pick({array.count - 1, SIZE_MAX});
    if (fault > 2) Damage(records.data(), records.size() * sizeof(Record));
  }

  template <typename Whole>
  Whole WithMaps(Whole whole) {
    Expose(whole.labels, All<gangfit_label>());
    Expose(whole.amounts, All<gangfit_amount>());
    Expose(whole.shares, All<gangfit_share>());
    Expose(whole.values, All<gangfit_string>());
    if (dice_->OneIn(128))
      whole.size = dice_->Below(256) * static_cast<std::uint32_t>(sizeof whole) / 256;
    whole.strings = strings();
    return whole;
  }

  gangfit_gang GangOfTree() {
    gangfit_gang gang{.size = sizeof gang, .priority = Priority(), .flags = Bits(3)};
    if (dice_->OneIn(6)) gang.hold_until_ns = Time();
    if (dice_->OneIn(12)) std::tie(gang.wait_until_ns, gang.wait_score) = std::tuple(Time(), 0.9);
    if (dice_->OneIn(4)) gang.queue = Add("q1");
    if (dice_->OneIn(8)) Push(gangfit_fallback{Toleration(), gang.priority});
    Expose(gang.groups, All<gangfit_group>());
    Expose(gang.terms, All<gangfit_affinity_term>());
    Expose(gang.requirements, All<gangfit_label_requirement>());
    Expose(gang.tolerations, All<gangfit_toleration>());
    Expose(gang.away, All<gangfit_fallback>());
    return WithMaps(gang);
  }

  gangfit_changes Finish(gangfit_changes changes) {
    Expose(changes.nodes, All<gangfit_node>());
    Expose(changes.pods, All<gangfit_pod>());
    Expose(changes.taints, All<gangfit_taint>());
    Expose(changes.devices, All<gangfit_device>());
    Expose(changes.links, All<gangfit_device_link>());
    Expose(changes.device_uses, All<gangfit_device_use>());
    Expose(changes.device_trust, All<gangfit_device_trust>());
    Expose(changes.gangs, All<gangfit_range>());
    Expose(changes.groups, All<gangfit_group>());
    Expose(changes.holds, All<gangfit_hold>());
    Expose(changes.disruption_budgets, All<gangfit_disruption_budget>());
    changes = WithMaps(changes);
    changes.fabrics = changes.values;
    return changes;
  }

  gangfit_range Devices() {
    const auto first = static_cast<std::uint32_t>(All<gangfit_device>().size());
    const gangfit_range fabrics = Push(Add(dice_->Pick({"f0", "f1"})));
    const gangfit_string partitions = Add(dice_->OneIn(6) ? "a30" : "");
    for (const char* id : {"d0", "d1", "d2", "d3"}) {
      Push(gangfit_device{.id = Add(id),
                          .resource = Add("x/gpu"),
                          .domain = Add(dice_->Pick({"left", "right"})),
                          .fabrics = fabrics,
                          .flags = dice_->OneIn(8) ? 1U : 0U,
                          .memory = Count(8, 10),
                          .partitions = partitions});
    }
    return {first, 4};
  }

  // Gives the node's devices attributes, and now and then makes the last one remote.
  void MakeClaimable(gangfit_node& node) {
    node.counters = Push(gangfit_amount{Add("slices"), Count(2, 4)});
    for (std::uint32_t i = 0; i < node.devices.count; ++i) {
      gangfit_device& device = All<gangfit_device>()[node.devices.first + i];
      device.attributes = Push(gangfit_label{Add("root"), Add(dice_->Pick({"0", "1"}))});
      if (dice_->OneIn(8)) device.taints = Push(gangfit_taint{Add("taint"), {}, Bits(2)});
      if (dice_->OneIn(3)) device.consumes = Push(gangfit_amount{Add("slices"), Count(1, 2)});
      if (i + 1 == node.devices.count && dice_->OneIn(3))
        device = {.id = device.id, .flags = GANGFIT_DEVICE_REMOTE, .attributes = device.attributes};
    }
  }

  gangfit_string Claims() {
    const std::string request = dice_->Pick(
        {R"({"name": "a"})", R"({"name": "a", "all": true, "resource": "x/gpu"})",
         R"({"name": "a", "count": 2, "tolerations": [{"operator": "Exists"}]})",
         R"({"name": "a/0", "selector": [{"key": "root", "operator": "In", "values": ["0"]}]},
            {"name": "a/1"})"});
    const std::string rule = dice_->Pick(
        {"", R"(, "sharedAs": "s")", R"(, "constraints": [{"attribute": "root"}])",
         R"(, "constraints": [{"attribute": "root", "requests": ["a"], "distinct": true}])"});
    return Add(R"([{"requests": [)" + request + "]" + rule + "}]");
  }

  gangfit_node Node(const char* name) {
    gangfit_node node{.name = Add(name), .flags = dice_->OneIn(12) ? 1U : 0U};
    node.labels =
        PushEach<gangfit_label>({{Add("rack"), Add(dice_->Pick({"r0", "r1"}))},
                                 {Add("block"), Add(dice_->Pick({"b0", "b0", "b1", ""}))}});
    node.allocatable =
        PushEach<gangfit_amount>({{Add("cpu"), Count(4, 8)}, {Add("x/gpu"), 4}, {Add("x/npu"), 2}});
    if (dice_->OneIn(6)) node.used = Push(gangfit_amount{Add("cpu"), Count(0, 3)});
    if (dice_->OneIn(8)) node.taints = Push(gangfit_taint{Add("taint"), {}, Bits(2)});
    if (dice_->OneIn(3)) return node;
    node.devices = Devices();
    if (dice_->OneIn(3)) MakeClaimable(node);
    if (dice_->OneIn(3)) node.links = Push(gangfit_device_link{Add("d0"), Add("d2"), Cost()});
    if (dice_->OneIn(8)) node.device_trust = Push(gangfit_device_trust{Add("x/gpu"), Bits(2)});
    return node;
  }

  gangfit_range Requests() {
    const gangfit_string device = Add(dice_->Pick({"x/gpu", "x/gpu", "x/npu"}));
    return PushEach<gangfit_amount>({{Add("cpu"), Count(1, 4)}, {device, Count(0, 2)}});
  }

  gangfit_range Shares() {
    if (!dice_->OneIn(5)) return {};
    if (dice_->OneIn(4)) return Push(gangfit_share{Add("x/gpu"), Add("2g.12gb")});
    return Push(gangfit_share{.resource = Add("x/gpu"),
                              .memory = Count(1, 8),
                              .count = dice_->Around(1, 2),
                              .cores = dice_->Around(0, 100),
                              .flags = GANGFIT_SHARE_HAS_MEMORY});
  }

  gangfit_range Uses() {
    if (!dice_->OneIn(2)) return {};
    gangfit_device_use use{Add(dice_->Pick({"d0", "d1", "d2", "n0-0", "n1-1"}))};
    if (dice_->OneIn(6)) use = {use.id, {}, dice_->Around(0, 3), GANGFIT_USE_HAS_START};
    if (dice_->OneIn(6)) use.request = Add("a");
    if (dice_->OneIn(12)) use.shared_claim = Add("s");
    return Push(use);
  }

  gangfit_range Toleration() {
    return Push(gangfit_toleration{Add("taint"), {}, Bits(1), Bits(2)});
  }

  gangfit_pod Pod(const char* name) {
    gangfit_pod pod{.name = Add(name), .node = Add(NodeName()), .requests = Requests()};
    if (dice_->OneIn(2)) {
      pod.gang = Add(GangName());
      pod.group = Add(Path());
      pod.index = dice_->Around(0, 2);
    }
    pod.state = dice_->Pick({0U, 0U, 0U, 1U, 2U});
    pod.devices = Uses();
    pod.shares = Shares();
    pod.queue = Add(dice_->Pick({"", "q1"}));
    pod.priority = Priority();
    pod.eviction_cost = Cost();
    pod.flags = (dice_->OneIn(3) ? Bits(4) : 0) | GANGFIT_POD_HAS_EVICTION_COST;
    return pod;
  }

  void MakeLeaf(gangfit_group& leaf) {
    leaf.pods = Count(1, 3);
    leaf.shares = Shares();
    if (leaf.shares.count == 0) leaf.requests = Requests();
    if (dice_->OneIn(4)) {
      leaf.flags |= GANGFIT_GROUP_HAS_MIN_PODS;
      leaf.min_pods = Count(0, 1);
    }
    if (dice_->OneIn(6)) leaf.claims_json = Claims();
    if (dice_->OneIn(4)) leaf.tolerations = Toleration();
    if (dice_->OneIn(4)) leaf.device_domain = dice_->Below(3);
    if (dice_->OneIn(12)) leaf.max_pods = Count(3, 5);
    if (dice_->OneIn(12)) leaf.spares = Count(1, 2);
    if (dice_->OneIn(12)) leaf.node_selector = Push(gangfit_label{Add("rack"), Add("r0")});
    if (dice_->OneIn(12)) {
      const gangfit_label_requirement rule{Add("rack"), Push(Add("r1")), Bits(1)};
      leaf.node_affinity = Push(gangfit_affinity_term{Push(rule)});
    }
  }

  void AddRules(gangfit_group& group) {
    if (dice_->OneIn(4)) group.required = Level();
    if (dice_->OneIn(4)) group.preferred = Level();
    if (dice_->OneIn(8)) group.spread_pods = {Level(), Count(1, 2)};
    if (dice_->OneIn(8)) group.fabric = dice_->Below(3);
    if (dice_->OneIn(12)) {
      group.exclusive_level = Level();
      group.exclusive_key = Add("key");
    }
  }

  void AddGroup(const char* name, std::uint32_t parent, int depth) {
    gangfit_group group{.name = Add(name), .parent = parent};
    AddRules(group);
    if (depth == 0 && dice_->OneIn(12)) {
      group.together_level = Level();
      group.together_key = Add("key");
    }
    if (depth > 0) group.replicas = Count(1, 2);
    if (depth > 0 && dice_->OneIn(8)) group.spread_replicas = {Level(), 1};
    if (depth > 0 && dice_->OneIn(4)) {
      group.flags |= GANGFIT_GROUP_HAS_MIN_REPLICAS;
      group.min_replicas = Count(0, 1);
    }
    const bool is_leaf = depth == 2 || !dice_->OneIn(3);
    if (is_leaf) MakeLeaf(group);
    group.moves = dice_->Below(is_leaf || dice_->OneIn(16) ? 3 : 2);
    if (!is_leaf && dice_->OneIn(4)) {
      group.flags |= GANGFIT_GROUP_HAS_MIN_GROUPS;
      group.min_groups = 1;
    }
    const std::uint32_t own = Push(group).first;
    if (is_leaf) return;
    for (const char* child : {"a", "b"}) AddGroup(child, own, depth + 1);
  }

  gangfit_range Tree(const char* name) {
    AddGroup(name, 0, 0);
    return {0, static_cast<std::uint32_t>(All<gangfit_group>().size())};
  }

  template <typename... Records>
  using Vectors = std::tuple<std::vector<Records>...>;

  Dice* dice_;
  std::vector<char> table_;
  std::deque<std::vector<gangfit_string>> lists_;
  Vectors<gangfit_string, gangfit_range, gangfit_label, gangfit_amount, gangfit_taint,
          gangfit_device, gangfit_device_link, gangfit_device_use, gangfit_device_trust,
          gangfit_share, gangfit_node, gangfit_pod, gangfit_hold, gangfit_disruption_budget,
          gangfit_toleration, gangfit_label_requirement, gangfit_affinity_term, gangfit_group,
          gangfit_fallback, gangfit_node_mask, gangfit_candidate, gangfit_placed_pod,
          gangfit_eviction, gangfit_moved_pod, gangfit_move_step>
      records_;
};

}  // namespace gangfit::fuzz
