// InputReader. It hands each document to the reader of its kind as soon as it is parsed. Finish
// then resolves what spans documents, and loads the cluster.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/changes.h"
#include "gangfit/cluster.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "gangfit/plan.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/dialects.h"
#include "lib/manifests/finish_workloads.h"
#include "lib/manifests/kubernetes/built_in.h"
#include "lib/manifests/kubernetes/well_known_levels.h"
#include "lib/manifests/locate_refusal.h"
#include "lib/manifests/scenario_documents.h"
#include "lib/manifests/text/documents.h"
#include "lib/manifests/unique_names.h"
#include "lib/manifests/workloads/unknown_kinds.h"
#include "lib/scenario/document.h"

namespace gangfit {
namespace {

using manifests::Collection;
using manifests::Object;

std::string TextAt(const Value& map, std::string_view key) {
  const Value* child = map.Find(key);
  return child != nullptr && child->kind == Value::Kind::kScalar ? child->text : "";
}

// The items of a typed list, such as a PodList, leave their kind and apiVersion to the list.
struct TypeName {
  std::string api_version;
  std::string kind;
};

TypeName TypeOfItems(const Value& list) {
  constexpr std::string_view kSuffix = "List";
  const std::string kind = TextAt(list, "kind");
  if (!kind.ends_with(kSuffix) || kind == kSuffix) return {};
  return {TextAt(list, "apiVersion"), kind.substr(0, kind.size() - kSuffix.size())};
}

TypeName TypeOf(const Value& object, TypeName fallback) {
  if (object.Find("apiVersion") != nullptr) fallback.api_version = TextAt(object, "apiVersion");
  if (object.Find("kind") != nullptr) fallback.kind = TextAt(object, "kind");
  return fallback;
}

Object ObjectOf(const TypeName& type) {
  const std::size_t slash = type.api_version.find('/');
  const bool grouped = slash != std::string::npos;
  return {.api_group = grouped ? type.api_version.substr(0, slash) : "",
          .api_version = type.api_version.substr(grouped ? slash + 1 : 0),
          .kind = type.kind};
}

// Returns null if no dialect reads the object.
manifests::Dialect* ReaderOf(const Object& object, const manifests::Dialects& dialects) {
  for (const std::unique_ptr<manifests::Dialect>& dialect : dialects) {
    if (dialect->Reads(object)) return dialect.get();
  }
  return nullptr;
}

}  // namespace

class InputReader::Impl {
 public:
  explicit Impl(InputOptions options) : options_(std::move(options)) {
    options_.for_turns = options_.for_turns || options_.for_moves;
    read_.options = &options_;
    manifests::AddDialects(dialects_);
    std::vector<std::string> keys = options_.levels;
    if (keys.empty()) return;
    if (std::find(keys.begin(), keys.end(), kHostnameKey) == keys.end())
      keys.emplace_back(kHostnameKey);
    read_.topologies.Add({std::string(manifests::kStandInTopology), manifests::LevelsOf(keys)},
                         {"--levels"});
    read_.has_stand_in = true;
  }

  absl::Status Read(std::istream& text, const std::string& file, bool may_be_empty) {
    if (!status_.ok()) return status_;
    file_ = file;
    bool empty = true;
    const manifests::Sinks sinks{
        .item = [this](const Value& list, const Value& item) { return TakeItem(list, item); },
        .document =
            [&](const Value& document) {
              if (document.kind == Value::Kind::kNull) return absl::OkStatus();
              empty = false;
              return ReadDocument(document, {});
            },
    };
    status_ = manifests::ParseDocuments(text, file, sinks);
    // Most likely the command that should have written it failed.
    if (status_.ok() && empty && !may_be_empty)
      status_ = Origin{.file = file}.Refusal("holds no document");
    return status_;
  }

  absl::StatusOr<Input> Finish(Cluster& cluster) {
    absl::Status status =
        std::exchange(status_, absl::FailedPreconditionError("the reader has finished"));
    if (status.ok()) status = Resolve();
    if (!status.ok()) return status;

    Input input{.pool_setup = {std::move(read_.pools.values), std::move(read_.queues.values)},
                .warnings = std::move(read_.warnings)};
    if (!read_.fair_share.values.empty())
      input.pool_setup.fair_share = std::move(read_.fair_share.values[0]);
    if (!read_.goal.values.empty()) {
      input.goal = std::move(read_.goal.values[0]);
      input.goal_budget = read_.goal_budget;
      input.goal_origin = std::move(read_.goal.origins[0]);
    }
    status = TakePools(input);
    if (!status.ok()) return status;
    Changes& batch = input.loaded;
    if (!read_.topologies.values.empty()) batch.topologies = std::move(read_.topologies.values);
    batch.partition_tables = std::move(read_.sharing.partition_tables);
    batch.template_tables = std::move(read_.sharing.template_tables);
    batch.mix = std::move(read_.sharing.mix);
    batch.nodes = std::move(read_.nodes.values);
    batch.pods = std::move(read_.pods.values);
    batch.gangs = std::move(read_.running_gangs.values);
    batch.holds = std::move(read_.holds.values);
    batch.disruption_budgets = std::move(read_.disruption_budgets.values);
    batch.now = options_.now ? options_.now : read_.now;
    read_.device_provider.Configure(batch.now, batch);
    status = cluster.Update(batch);
    if (!status.ok())
      return absl::IsInvalidArgument(status) ? LocateRefusal(status, batch, read_) : status;
    status = read_.device_provider.Publish(batch, cluster, input.warnings);
    if (!status.ok()) return status;

    input.warnings.insert(input.warnings.end(), read_.ignored.begin(), read_.ignored.end());
    if (std::string skipped = unknown_.Warning(); !skipped.empty())
      input.warnings.push_back(std::move(skipped));
    input.unplanned = std::move(read_.unplanned);
    input.is_for_turns = read_.is_for_turns;
    input.surroundings = std::make_shared<const manifests::Surroundings>(std::move(read_.around));
    for (auto& [sequence, gang] : read_.gangs) input.gangs.push_back(std::move(gang));
    return input;
  }

 private:
  // kubectl writes a list's `kind` after its items, so an item that has its own does not wait.
  absl::StatusOr<bool> TakeItem(const Value& list, const Value& item) {
    const std::string list_kind = TextAt(list, "kind");
    if (!list_kind.empty() && !list_kind.ends_with("List")) return false;
    const TypeName type = TypeOf(item, TypeOfItems(list));
    if (type.kind.empty() || type.api_version.empty()) return false;
    if (absl::Status status = ReadDocument(item, type); !status.ok()) return status;
    return true;
  }

  absl::Status ReadEach(const Value& list, const TypeName& type) {
    absl::Status status;
    for (const Value& item : list.children) {
      if (status.ok()) status = ReadDocument(item, type);
    }
    return status;
  }

  absl::Status ReadDocument(const Value& value, const TypeName& fallback) {
    ++sequence_;
    if (value.kind == Value::Kind::kList) return ReadEach(value, fallback);
    const TypeName type = TypeOf(value, fallback);
    if (type.kind.empty() && value.Find("format") != nullptr)
      return scenarios_.Read(value, file_, sequence_, read_);
    const Origin origin{.file = file_, .line = value.line};
    if (type.kind.empty()) {
      return origin.Refusal(
          "neither a scenario, which has `format: gangfit/v1`, nor a Kubernetes object, which has "
          "a `kind`");
    }
    if (const Value* items = value.Find("items"); items != nullptr && type.kind.ends_with("List")) {
      Document document(value, file_, type.kind);
      static_cast<void>(document.root()["items"].Items());
      return document.status().ok() ? ReadEach(*items, TypeOfItems(value)) : document.status();
    }
    if (type.api_version.empty()) return origin.Refusal(type.kind + ": apiVersion is missing");
    return ReadObject(value, type);
  }

  void AddOwner(const Object& object, const Value& value) {
    read_.owners.Add(object, value);
    if (options_.for_moves) read_.controllers.Add(object, value);
  }

  absl::Status ReadObject(const Value& value, const TypeName& type) {
    Object object = ObjectOf(type);
    std::tie(object.file, object.sequence) = std::tie(file_, sequence_);
    if (const Value* metadata = value.Find("metadata")) {
      object.name = TextAt(*metadata, "name");
      if (object.name.empty()) {
        object.name = TextAt(*metadata, "generateName");
        if (object.name.ends_with('-')) object.name.pop_back();
        // Several objects may have one, and each would get a name of its own.
        if (const int uses = ++generated_names_[object.kind + "/" + TextAt(*metadata, "namespace") +
                                                "/" + object.name];
            uses > 1 && !object.name.empty())
          object.name += detail::Format("-{}", uses);
      }
      object.name_space = TextAt(*metadata, "namespace");
      object.is_accepted = !TextAt(*metadata, "uid").empty();
      object.created = TextAt(*metadata, "creationTimestamp");
    }
    if (object.name_space.empty()) object.name_space = "default";

    manifests::Dialect* const reader = IsBuiltIn(object) ? nullptr : ReaderOf(object, dialects_);
    const Origin origin{.file = file_, .line = value.line};
    if (!IsBuiltIn(object)) AddOwner(object, value);
    if (reader == nullptr && !IsBuiltIn(object)) {
      unknown_.Add(object, value);
      // A repeated key here may be a missing `---`, with an object that matters behind it.
      return object.Open(value).status();
    }
    if (object.name.empty()) return origin.Refusal(type.kind + ": metadata.name is missing");
    if (reader != nullptr) {
      absl::Status status = reader->Read(object, value, read_);
      if (!object.is_accepted || !absl::IsInvalidArgument(status)) return status;
      read_.ignored.push_back(detail::CauseOf(status) + "; the other gangs are planned");
      read_.faulty_objects.push_back(std::move(object));
      return absl::OkStatus();
    }
    absl::Status status = ReadBuiltIn(object, value, dialects_, read_);
    if (const std::int64_t nodes = std::ssize(read_.nodes.values); nodes > limits::kNodes)
      status.Update(origin.Refusal(detail::CauseOf(detail::TooManyNodes(nodes))));
    return status;
  }

  // Settles all that depends on more than one document.
  absl::Status Resolve() {
    absl::Status status = manifests::CheckObjectNames(read_);
    for (const std::unique_ptr<manifests::Dialect>& dialect : dialects_) {
      if (status.ok()) status = dialect->AddTopologies(read_);
    }
    if (!status.ok()) return status;
    manifests::AddWellKnownLevels(read_);
    manifests::WarnOfEmptyLevels(read_);
    const bool is_a_plain_round = read_.pools.values.empty() && read_.queues.values.empty() &&
                                  read_.fair_share.values.empty() && read_.gangs.empty() &&
                                  read_.has_node_objects;
    read_.is_for_turns = options_.for_turns && (!options_.for_round || is_a_plain_round);
    for (auto& [sequence, gang] : read_.gangs)
      read_.running_gangs.Add(gang.request.gang.root, gang.origin);
    for (const std::unique_ptr<manifests::Dialect>& dialect : dialects_) dialect->Prepare(read_);
    status = manifests::FinishDialects(dialects_, read_);
    unknown_.AddGangs(read_);
    if (status.ok()) status = manifests::FinishWorkloads(dialects_, read_);
    for (auto& [sequence, gang] : read_.gangs) {
      if (!options_.for_round) IgnoreRoundRules(gang);
    }
    status.Update(manifests::CheckGangNames(read_));
    if (!status.ok()) return status;
    if (options_.strict && !read_.ignored.empty()) {
      return absl::InvalidArgumentError(read_.ignored.front() + ", which strict mode refuses");
    }
    CompletePods();
    return absl::OkStatus();
  }

  // Notes the gang's hard rules that Session::Place does not keep.
  void IgnoreRoundRules(InputGang& input) {
    const Gang& gang = input.request.gang;
    const std::vector<Queue>& queues = read_.queues.values;
    const auto queue = std::find_if(queues.begin(), queues.end(), [&](const Queue& each) {
      return gang.queue.empty() || each.name == gang.queue;
    });
    std::string rules = gang.away.empty() ? "" : "its away fallbacks";
    if (queue != queues.end() && !queue->limits.empty())
      rules +=
          detail::Format("{}the limits of queue {}", rules.empty() ? "" : " and ", queue->name);
    if (rules.empty()) return;
    input.ignored.push_back(rules + ", which only a round honours");
    if (ignored_round_rules_.insert(rules).second)
      read_.ignored.push_back(
          detail::Format("{}: ignored {}", input.origin.ToString(), input.ignored.back()));
  }

  // Checks the pools and queues as far as the gangs' use needs, and has the cluster sent them if
  // the gangs are for Session::Place.
  absl::Status TakePools(Input& input) {
    const PoolSetup& setup = input.pool_setup;
    if (!options_.for_round && setup.pools.empty()) return absl::OkStatus();
    absl::Status status = manifests::CheckSetup(setup, read_);
    if (!status.ok()) return status;
    if (options_.for_round)
      return options_.allow_unknown_pools ? status : manifests::CheckBookings(setup, read_);
    input.loaded.pool_setup = setup;
    status = manifests::CheckPoolsOfGangs(setup, read_);
    if (!status.ok()) return status;
    // A live cluster may have such nodes and pods, and its dump must still give its plan.
    status = manifests::CheckBookings(setup, read_);
    if (options_.strict || !absl::IsInvalidArgument(status)) return status;
    input.warnings.emplace_back(status.message());
    return absl::OkStatus();
  }

  void CompletePods() {
    std::vector<Pod>& pods = read_.pods.values;
    for (std::size_t i = 0; i < pods.size(); ++i) pods[i].started = static_cast<std::int64_t>(i);
    scenarios_.FillMemberDefaults(read_);
  }

  InputOptions options_;
  manifests::Dialects dialects_;
  absl::Status status_;
  std::string file_;  // the one being read
  std::int64_t sequence_ = 0;
  Collection read_;
  manifests::ScenarioDocuments scenarios_;
  std::set<std::string> ignored_round_rules_;  // those that have a warning
  manifests::UnknownKinds unknown_;
  std::map<std::string, int> generated_names_;  // how often each has come
};

InputReader::InputReader(InputOptions options) {
  const auto make = [&] {
    impl_ = std::make_unique<Impl>(std::move(options));
    return absl::OkStatus();
  };
  detail::Guarded(failure_, make).IgnoreError();  // every call repeats it
}

InputReader::~InputReader() = default;

absl::Status InputReader::Read(std::istream& text, const std::string& file, bool may_be_empty) {
  return detail::Guarded(failure_, [&] { return impl_->Read(text, file, may_be_empty); });
}

absl::StatusOr<Input> InputReader::Finish(Cluster& cluster) {
  return detail::Guarded(failure_, [&] { return impl_->Finish(cluster); });
}

bool ReadsKind(std::string_view api_version, std::string_view kind) {
  const Object object = ObjectOf({std::string(api_version), std::string(kind)});
  manifests::Dialects dialects;
  manifests::AddDialects(dialects);
  return IsBuiltIn(object) || ReaderOf(object, dialects) != nullptr;
}

std::string Input::JobOf(std::size_t pod) const {
  const manifests::PodLabels* const labels = surroundings ? surroundings->LabelsOf(pod) : nullptr;
  if (!loaded.pods.at(pod).gang.empty() || labels == nullptr) return loaded.pods[pod].gang;
  return manifests::JobOf(*labels);
}

std::string InputGang::NameOf(const PlacedPod& pod) const {
  const auto found = pod_names.find({manifests::WithoutFirstCopies(pod.group), pod.index});
  return found == pod_names.end() ? "" : found->second;
}

}  // namespace gangfit
