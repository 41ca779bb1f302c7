#include "lib/scenario/writing.h"

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/format.h"
#include "lib/scenario/spelling.h"

namespace gangfit::writing {

Json Encode(const std::string& text) { return text; }

Json Encode(const Labels& labels) { return labels; }

Json Encode(const std::map<std::string, double>& numbers) { return numbers; }

Json Encode(const Resources& resources) {
  Json map = Json::Map();
  for (const auto& [name, amount] : resources) {
    if (name != spelling::kMilliResource) {
      map[name] = amount;
    } else if (amount % 1000 == 0) {
      map[name] = amount / 1000;
    } else {
      map[name] = detail::Format("{}m", amount);
    }
  }
  return map;
}

Json Encode(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

Json Encode(const Hold& hold) {
  Json map = {{"gang", hold.gang},
              {"priority", hold.priority},
              {"nodes", hold.nodes},
              {"until", Encode(hold.until)}};
  if (hold.closed) map["closed"] = true;
  PutUnlessEmpty(map, "pool", hold.pool);
  return map;
}

Json Encode(const DeviceLink& link) {
  return {{"a", link.a}, {"b", link.b}, {"score", link.score}};
}

void PutDeviceRule(Json& map, const char* key, DeviceRule rule) {
  if (rule != DeviceRule::kNone) map[key] = spelling::Of(rule, spelling::kDeviceRules);
}

void AppendSection(std::string& out, std::string_view key, std::size_t count,
                   absl::FunctionRef<Json(std::size_t)> entry) {
  out.append(",\n \"").append(key).append("\": [");
  for (std::size_t i = 0; i < count; ++i)
    out.append(i == 0 ? "\n  " : ",\n  ").append(JsonText(entry(i)));
  out.append("\n ]");
}

}  // namespace gangfit::writing
