#include "examples/cli/report.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "examples/cli/plan.h"
#include "fmt/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"

namespace gangfit::cli {
namespace {

constexpr std::ptrdiff_t kScreenful = 60;  // lines for one gang, beyond which it is shortened
constexpr std::size_t kDeviceRuns = 4;     // for one pod, beyond which the rest are counted

struct Branch {
  std::string text;
  // What it is one of, as in "rack". In a run of those, all but the first few can be summed up.
  std::string series;
  std::size_t pods = 0;
  std::vector<Branch> children;
};

using Pods = std::vector<const PlacedPod*>;

template <typename Number>
std::string Count(Number number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

// Groups the pods by `key_of`, in the order in which the keys first appear.
template <typename Key, typename KeyOf>
std::vector<std::pair<Key, Pods>> Partition(const Pods& pods, KeyOf key_of) {
  std::vector<std::pair<Key, Pods>> parts;
  std::map<Key, std::size_t> positions;
  for (const PlacedPod* pod : pods) {
    const auto [position, added] = positions.emplace(key_of(*pod), parts.size());
    if (added) parts.emplace_back(position->first, Pods());
    parts[position->second].second.push_back(pod);
  }
  return parts;
}

// "pod 3" or "pods 0-2, 5".
std::string IndexRanges(const Pods& pods) {
  std::string text = pods.size() == 1 ? "pod " : "pods ";
  for (std::size_t first = 0, last = 0; first < pods.size(); first = ++last) {
    while (last + 1 < pods.size() && pods[last + 1]->index == pods[last]->index + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", pods[first]->index);
    if (last > first) text += fmt::format("-{}", pods[last]->index);
  }
  return text;
}

// Whether the ids differ only in their last number, as "gpu9" and "gpu10" do, and by one.
bool Follows(std::string_view id, std::string_view next) {
  const std::size_t stem = id.find_last_not_of("0123456789") + 1;
  std::uint32_t number = 0;
  if (std::from_chars(id.data() + stem, id.data() + id.size(), number).ec != std::errc())
    return false;
  return next ==
         fmt::format("{}{:0{}}", id.substr(0, stem), std::uint64_t{number} + 1, id.size() - stem);
}

// "gpu0..gpu3, nic0".
std::string DeviceRuns(const std::vector<DeviceUse>& devices) {
  std::string text;
  for (std::size_t first = 0, runs = 0; first < devices.size(); ++runs) {
    if (runs == kDeviceRuns) return fmt::format("{} and {} more", text, devices.size() - first);
    std::size_t last = first;
    const auto is_plain = [&](std::size_t i) {
      return !devices[i].start && devices[i].template_name.empty();
    };
    while (last + 1 < devices.size() && is_plain(last) && is_plain(last + 1) &&
           Follows(devices[last].id, devices[last + 1].id))
      ++last;
    const DeviceUse& use = devices[first];
    text += (first == 0 ? "" : ", ") + use.id;
    if (!use.template_name.empty()) text += " as " + use.template_name;
    if (use.start) text += fmt::format(" at {}", *use.start);
    if (last > first) text += ".." + devices[last].id;
    first = last + 1;
  }
  return text;
}

// For the branch of one leaf's pods on one node. Several pods get a line each.
void AddDevices(const Pods& pods, Branch& branch) {
  for (const PlacedPod* pod : pods) {
    if (pod->devices.empty()) continue;
    const std::string with = " with " + DeviceRuns(pod->devices);
    if (pods.size() == 1) {
      branch.text += with;
    } else {
      branch.children.push_back({IndexRanges({pod}) + with, "pod", 1});
    }
  }
}

class PlacementTree {
 public:
  explicit PlacementTree(const Changes& cluster) {
    if (cluster.topologies) topologies_ = *cluster.topologies;
    if (topologies_.empty()) topologies_.emplace_back();
    for (const Node& node : cluster.nodes) labels_.emplace(node.name, &node.labels);
  }

  [[nodiscard]] Branch Build(const Gang& gang, const Plan& plan) const {
    Pods pods;
    for (const PlacedPod& pod : plan.pods) pods.push_back(&pod);
    return GroupBranch(gang.root, pods, 0, &topologies_.front());
  }

 private:
  // A level and a label value there, or kNode and a node's name.
  using Step = std::pair<std::size_t, std::string_view>;
  static constexpr std::size_t kNode = SIZE_MAX;

  struct Domain {
    const Topology* topology;
    std::size_t depth = 0;  // the levels above it and its own; 0 for the whole cluster
    std::string path;

    [[nodiscard]] Domain Enter(const Step& step) const {
      return {topology, step.first + 1,
              fmt::format("{}{}{}", path, path.empty() ? "" : "/", step.second)};
    }
    [[nodiscard]] const std::string& Level() const { return topology->levels[depth - 1].name; }
    [[nodiscard]] std::string Name() const { return Level() + " " + path; }
  };

  // Splits the pods by the next label below `domain` that their node has.
  [[nodiscard]] std::vector<std::pair<Step, Pods>> Split(const Pods& pods,
                                                         const Domain& domain) const {
    const std::vector<Level>& levels = domain.topology->levels;
    return Partition<Step>(pods, [&](const PlacedPod& pod) -> Step {
      const Labels& labels = *labels_.at(pod.node);
      for (std::size_t i = domain.depth; i < levels.size() && levels[i].key != kHostnameKey; ++i) {
        const auto label = labels.find(levels[i].key);
        if (label != labels.end() && !label->second.empty()) return {i, label->second};
      }
      return {kNode, pod.node};
    });
  }

  // The narrowest domain in `domain` that holds all the pods.
  [[nodiscard]] Domain Narrow(const Pods& pods, Domain domain) const {
    for (auto parts = Split(pods, domain); parts.size() == 1 && parts[0].first.first != kNode;
         parts = Split(pods, domain)) {
      domain = domain.Enter(parts[0].first);
    }
    return domain;
  }

  [[nodiscard]] std::vector<Branch> DomainBranches(const Pods& pods, const Domain& domain) const {
    std::vector<Branch> branches;
    for (const auto& [step, part] : Split(pods, domain)) {
      if (step.first == kNode) {
        branches.push_back(
            {fmt::format("{}: {}", step.second, IndexRanges(part)), "node", part.size()});
        AddDevices(part, branches.back());
        continue;
      }
      const Domain child = domain.Enter(step);
      branches.push_back({fmt::format("{}: {}", child.Name(), Count(part.size(), "pod")),
                          child.Level(), part.size(), DomainBranches(part, child)});
    }
    return branches;
  }

  // The paths of `pods` go on below `group` from `offset`. The caller puts a name before the text.
  [[nodiscard]] Branch GroupBranch(const Group& group, const Pods& pods, std::size_t offset,
                                   const Topology* topology) const {
    for (const Topology& named : topologies_) {
      if (named.name == group.topology) topology = &named;
    }
    const Domain domain = Narrow(pods, {.topology = topology});
    Branch branch{
        .text = Count(pods.size(), "pod"), .series = group.name + " replica", .pods = pods.size()};
    const auto parts = Split(pods, domain);
    if (parts.size() == 1) {
      branch.text += " on " + pods.front()->node;
    } else if (domain.depth > 0) {
      branch.text += " in " + domain.Name();
    }
    if (group.groups.empty()) {
      if (parts.size() == 1) AddDevices(pods, branch);
      if (parts.size() > 1) branch.children = DomainBranches(pods, domain);
      return branch;
    }
    const auto copies = Partition<std::string>(pods, [offset](const PlacedPod& pod) {
      return pod.group.substr(offset, pod.group.find('/', offset) - offset);
    });
    for (const Group& child : group.groups) {
      for (const auto& [step, part] : copies) {
        if (step.substr(0, step.find('[')) != child.name) continue;
        branch.children.push_back(GroupBranch(child, part, offset + step.size() + 1, topology));
        branch.children.back().text.insert(0, step + ": ");
      }
    }
    return branch;
  }

  std::vector<Topology> topologies_;
  std::unordered_map<std::string_view, const Labels*> labels_;
};

bool DoubtsDevices(Reason reason) {
  return reason == Reason::kAssignmentNotEnforceable || reason == Reason::kDeviceDataStale ||
         reason == Reason::kDeviceDataNotReady;
}

std::string Explain(const RuledOut& ruled_out, Reason reason) {
  switch (ruled_out.cause) {
    case Cause::kUnschedulable:
      return "cordoned or not ready";
    case Cause::kNodeSelector:
      return "not matched by its node selector";
    case Cause::kNodeAffinity:
      return "not matched by its node affinity";
    case Cause::kTaint:
      return "with a taint that it does not tolerate";
    case Cause::kMissingLevelLabel:
      return "without the label of a level that it needs";
    case Cause::kMasked:
      return "barred by a mask";
    case Cause::kOutsideAnchor:
      return "outside the domain of its running members";
    case Cause::kInsufficientResource:
      return "short of " + ruled_out.resource;
    case Cause::kDevices:
      return DoubtsDevices(reason) ? "without devices that are sure to keep its rules"
                                   : "without healthy, free devices that its rules allow";
  }
  return std::string(Name(ruled_out.cause));
}

Branch RefusalBranch(const Plan& plan) {
  Branch root{.text = fmt::format("{}: {} ({})", plan.gang, Name(plan.verdict), Name(plan.reason)),
              .children = {{.text = plan.message}}};
  const Blocker& blocker = plan.blocker;
  if (plan.verdict == Verdict::kUndecided) {
    root.children.push_back(
        {.text = fmt::format("spent {} of work; a larger --budget may decide it", plan.work)});
  } else if (blocker.open_nodes > 0 || !blocker.ruled_out.empty()) {
    Branch nodes{.text = fmt::format("{} can take a pod of {}", Count(blocker.open_nodes, "node"),
                                     blocker.leaf.empty() ? plan.gang : blocker.leaf)};
    if (!blocker.ruled_out.empty()) nodes.text += "; ruled out:";
    for (const RuledOut& entry : blocker.ruled_out) {
      nodes.children.push_back(
          {.text = Count(entry.nodes, "node") + " " + Explain(entry, plan.reason)});
    }
    root.children.push_back(std::move(nodes));
  }
  return root;
}

Branch PlacedBranch(const Outcome& outcome, const PlacementTree& tree) {
  const Plan& plan = outcome.plan;
  Branch root = tree.Build(outcome.gang.request.gang, plan);
  const std::int64_t unplaced = plan.lacking - std::ssize(plan.pods);
  root.text = fmt::format("{}: placed {}{} ({}, score {:.2f})", plan.gang, root.text,
                          unplaced > 0 ? fmt::format(", {} short of its full size", unplaced) : "",
                          plan.optimal ? "optimal" : "not proved optimal", plan.score);
  return root;
}

// Shows `shown` children of each series in full, and sums up the rest if there are several.
void RenderChildren(const Branch& parent, const std::string& indent, std::size_t shown,
                    std::string& out) {
  const std::vector<Branch>& children = parent.children;
  const auto print = [&](const Branch& branch, bool last) {
    out += fmt::format("{}{} {}\n", indent, last ? "└──" : "├──", Printable(branch.text));
    RenderChildren(branch, indent + (last ? "    " : "│   "), shown, out);
  };
  for (std::size_t first = 0, end = 0; first < children.size(); first = end) {
    const std::string& series = children[first].series;
    for (end = first + 1; end < children.size() && !series.empty(); ++end) {
      if (children[end].series != series) break;
    }
    const std::size_t cut = end - first > shown + 1 ? first + shown : end;
    for (std::size_t i = first; i < cut; ++i) print(children[i], i + 1 == children.size());
    if (cut == end) continue;
    std::size_t pods = 0;
    for (std::size_t i = cut; i < end; ++i) pods += children[i].pods;
    const std::string total = series == "pod" ? "" : ": " + Count(pods, "pod");
    print({.text = fmt::format("{} more {}s{}", end - cut, series, total)}, end == children.size());
  }
}

std::string Render(const Branch& root) {
  std::string out;
  for (auto shown = static_cast<std::size_t>(kScreenful); shown > 0; shown /= 2) {
    out = Printable(root.text) + "\n";
    RenderChildren(root, "", shown, out);
    if (std::count(out.begin(), out.end(), '\n') <= kScreenful) break;
  }
  return out;
}

// The bytes of the printable UTF-8 character that `text` starts with, or 0.
std::size_t PrintableLength(std::string_view text) {
  const auto byte = [text](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= ' ' && byte(0) != 0x7F ? 1 : 0;
  if (byte(0) < 0xC2 || byte(0) > 0xF4) return 0;
  std::size_t length = 2;
  if (byte(0) >= 0xE0) length = byte(0) >= 0xF0 ? 4 : 3;
  for (std::size_t i = 1; i < length; ++i) {
    if (i == text.size() || (byte(i) & 0xC0U) != 0x80) return 0;
  }
  const bool control_or_overlong = (byte(0) == 0xC2 || byte(0) == 0xE0) && byte(1) < 0xA0;
  return control_or_overlong || (byte(0) == 0xF0 && byte(1) < 0x90) ? 0 : length;
}

}  // namespace

std::string JsonReport(const Run& run) {
  std::string out = R"({"gangs": [)";
  for (const Outcome& outcome : run.outcomes) {
    auto entry = nlohmann::ordered_json::parse(ToJson(outcome.plan));
    if (!outcome.gang.ignored.empty()) entry["ignored"] = outcome.gang.ignored;
    out += &outcome == run.outcomes.data() ? "\n " : ",\n ";
    out += entry.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
  }
  return out + "\n], \"evict\": []}\n";
}

std::string TreeReport(const Run& run) {
  if (run.outcomes.empty()) return "No gang lacks pods.\n";
  const PlacementTree tree(run.cluster);
  std::string out;
  for (const Outcome& outcome : run.outcomes) {
    Branch root = outcome.plan.verdict == Verdict::kPlaced ? PlacedBranch(outcome, tree)
                                                           : RefusalBranch(outcome.plan);
    for (const std::string& rule : outcome.gang.ignored) {
      root.children.push_back({.text = "ignored: " + rule});
    }
    out += (out.empty() ? "" : "\n") + Render(root);
  }
  return out;
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = PrintableLength(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

}  // namespace gangfit::cli
