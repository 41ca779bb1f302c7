#include "lib/manifests/moves/controllers.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/owners.h"
#include "lib/manifests/fields/notices.h"

namespace gangfit::manifests {
namespace {

constexpr std::string_view kJobSetNameLabel = "jobset.sigs.k8s.io/jobset-name";
constexpr std::string_view kNativeGroupKind = "PodGroup.scheduling.k8s.io";

std::string CouldFail(const Object& object, std::string_view field) {
  return detail::Format("its eviction could end {} {}, by its {}", object.kind,
                        object.Qualify(object.name), field);
}

bool NamesDisruption(const Field& rule) {
  const std::vector<Field> conditions = rule["onPodConditions"].Items();
  return std::any_of(conditions.begin(), conditions.end(), [](const Field& condition) {
    return condition["type"].TextView() == "DisruptionTarget" &&
           condition["status"].TextView() != "False";
  });
}

// A container that is evicted mostly ends by SIGTERM or SIGKILL.
bool MatchesSignals(const Field& codes) {
  if (!codes) return false;
  const std::vector<std::string> values = codes["values"].Texts();
  const auto listed = std::count_if(values.begin(), values.end(), [](const std::string& code) {
    return code == "137" || code == "143";
  });
  return codes["operator"].TextView() == "NotIn" ? listed < 2 : listed > 0;
}

// The Job controller takes the first rule that matches a failed pod. Unless that ignores it, the
// pod counts, and the Job fails once the count is above `backoffLimit`. Each of its pods may move.
Controllers::Facts FactsOfJob(const Object& object, const Field& root) {
  constexpr std::int64_t kDefaultBackoffLimit = 6;
  const Field spec = root["spec"];
  for (const Field& rule : spec["podFailurePolicy"]["rules"].Items()) {
    if (!NamesDisruption(rule) && !MatchesSignals(rule["onExitCodes"])) continue;
    const std::string_view action = rule["action"].TextView();
    if (action.starts_with("Fail")) return {.objection = CouldFail(object, "podFailurePolicy")};
    if (action != "Ignore") break;
    if (NamesDisruption(rule)) return {.expects_evictions = true};
  }
  if (spec["backoffLimitPerIndex"]) return {.objection = CouldFail(object, "backoffLimitPerIndex")};
  const auto count = [](const Field& field, std::int64_t by_default) {
    return field.Integer(0, INT32_MAX).value_or(by_default);
  };
  const std::int64_t failures =
      count(root["status"]["failed"], 0) +
      std::max(count(spec["parallelism"], 1), count(root["status"]["active"], 0));
  if (failures > count(spec["backoffLimit"], kDefaultBackoffLimit))
    return {.objection = CouldFail(object, "backoffLimit")};
  return {};
}

// A JobSet with a restart to spare makes all its Jobs again when one fails.
Controllers::Facts FactsOfJobSet(const Field& root) {
  const Field policy = root["spec"]["failurePolicy"];
  for (const Field& rule : policy["rules"].Items()) {
    if (rule["action"].TextView() == "FailJobSet") return {};
  }
  const Field counted = root["status"]["restartsCountTowardsMax"];
  return {.expects_evictions =
              policy["maxRestarts"].Integer().value_or(0) >
              (counted ? counted : root["status"]["restarts"]).Integer().value_or(0)};
}

// An evicted pod may also be seen to fail. A restart that reaches `maxRetry` fails the job.
Controllers::Facts FactsOfVolcanoJob(const Object& object, const Field& root) {
  constexpr std::int64_t kDefaultMaxRetry = 3;
  std::vector<Field> policies = root["spec"]["policies"].Items();
  for (const Field& task : root["spec"]["tasks"].Items()) {
    for (const Field& policy : task["policies"].Items()) policies.push_back(policy);
  }
  Controllers::Facts facts;
  for (const Field& policy : policies) {
    std::vector<std::string> events = policy["events"].Texts();
    events.push_back(policy["event"].Text());
    const auto has = [&](const char* event) {
      return std::count(events.begin(), events.end(), event) > 0;
    };
    const bool is_on_eviction = has("PodEvicted") || has("*");
    if (!is_on_eviction && !has("PodFailed")) continue;
    if (!policy["action"].TextView().starts_with("Restart"))
      return {.objection = CouldFail(object, "policies")};
    if (root["status"]["retryCount"].Integer().value_or(0) >=
        root["spec"]["maxRetry"].Integer().value_or(kDefaultMaxRetry) - 1)
      return {.objection = CouldFail(object, "maxRetry")};
    facts.expects_evictions = facts.expects_evictions || is_on_eviction;
  }
  return facts;
}

}  // namespace

void Controllers::Add(const Object& object, const Value& value) {
  Document document(value, object.file);
  const Field root = document.root();
  if (object.Is("batch", "Job")) {
    facts_[object.Key()] = FactsOfJob(object, root);
  } else if (object.Is("jobset.x-k8s.io", "JobSet")) {
    facts_[object.Key()] = FactsOfJobSet(root);
  } else if (object.Is("batch.volcano.sh", "Job")) {
    facts_[object.Key()] = FactsOfVolcanoJob(object, root);
  } else if (object.Is("scheduling.k8s.io", "PodGroup")) {
    const Value mode = root["spec"]["disruptionMode"].Copy();
    facts_[OwnerKey(object.name_space, kNativeGroupKind, object.name)].restarts_together =
        mode.text == "PodGroup" || mode.Find("all") != nullptr;
  }
  if (!root["spec"]["template"]["spec"]["nodeName"].TextView().empty())
    facts_[object.Key()].objection = detail::Format("the template of {} {} names its node",
                                                    object.kind, object.Qualify(object.name));
}

const Controllers::Facts* Controllers::Find(const std::string& key) const {
  const auto found = facts_.find(key);
  return found == facts_.end() ? nullptr : &found->second;
}

void Controllers::JudgeJob(const PodLabels& labels, Restart& restart) const {
  const std::string name_space = labels.Text(kNamespaceKey);
  if (const auto set = labels.Find(kJobSetNameLabel)) {
    const Facts* const facts = Find(OwnerKey(name_space, "JobSet", *set));
    if (facts == nullptr)
      restart.open_rule = Missing("JobSet", Qualified(name_space, *set), "jobsets");
    if (facts == nullptr || facts->expects_evictions) return;
  }
  const std::size_t slash = restart.controller.find('/');
  const std::string kind = restart.controller.substr(0, slash);
  const std::string name = Qualified(name_space, restart.controller.substr(slash + 1));
  const Facts* const facts = Find(name_space + "/" + restart.controller);
  if (facts == nullptr && (kind == "Job" || kind == "VolcanoJob")) {
    restart.open_rule = Missing("Job", name, kind == "Job" ? "jobs" : "jobs.batch.volcano.sh");
  } else if (facts != nullptr && !facts->objection.empty()) {
    restart.stays = facts->objection;
  } else if (!restart.consents && (facts == nullptr || !facts->expects_evictions)) {
    restart.stays = detail::Format(R"(it may lose the work of {} {}, and lacks {}: "true")", kind,
                                   name, kSafeToEvict);
  }
}

std::string Controllers::Judge(const PodLabels& labels, Restart& restart) const {
  if (restart.stays.empty() &&
      !KeepsReplicas(
          std::string_view(restart.controller).substr(0, restart.controller.find('/')))) {
    JudgeJob(labels, restart);
  } else if (restart.stays.empty() && !facts_.empty()) {
    for (const std::string& owner : OwnersOf(labels)) {
      const Facts* const facts = Find(owner);
      if (facts != nullptr && restart.stays.empty()) restart.stays = facts->objection;
    }
  }
  std::string group;
  std::string name_space;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    if (key == kNamespaceKey) name_space = value;
    if (key == kJobSetNameLabel || key == "training.kubeflow.org/job-name" ||
        key == "volcano.sh/job-name")
      group = value;
    if (key == "leaderworkerset.sigs.k8s.io/name")
      group =
          detail::Format("{}-{}", value, labels.Text("leaderworkerset.sigs.k8s.io/group-index"));
    if (key != kNativeGroupKey || !group.empty()) return;
    const Facts* const facts = Find(OwnerKey(name_space, kNativeGroupKind, value));
    if (facts != nullptr && facts->restarts_together) group = value;
  });
  return group.empty() ? group : Qualified(name_space, group);
}

}  // namespace gangfit::manifests
