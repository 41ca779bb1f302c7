// The built-in tables. docs/sharing.md gives their sources. A released one changes only where it
// disagrees with its source, and what was written under it must still be read.
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "lib/tables.h"

namespace gangfit {
namespace {

constexpr std::int64_t kMi = std::int64_t{1} << 20;
constexpr std::int64_t kGi = std::int64_t{1} << 30;

template <typename Table>
using Tables = std::map<std::string, Table, std::less<>>;

template <typename Table>
const Table* FindTable(const Tables<Table>& tables, std::string_view name) {
  const auto found = tables.find(name);
  return found == tables.end() ? nullptr : &found->second;
}

// Returns the profiles of a card of eight memory slots, each of `gb` as the profiles' names round
// it.
PartitionTable EightSlots(int gb) {
  const auto name = [&](int slices, int slots) {
    return std::to_string(slices) + "g." + std::to_string(slots * gb) + "gb";
  };
  return {{name(1, 1), {1, {0, 1, 2, 3, 4, 5, 6}}},
          {name(1, 2), {2, {0, 2, 4, 6}}},
          {name(2, 2), {2, {0, 2, 4}}},
          {name(3, 4), {4, {0, 4}}},
          {name(4, 4), {4, {0}}},
          {name(7, 8), {8, {0}}}};
}

Template Instances(std::int32_t count, int slices, int gb) {
  return {std::to_string(slices) + "g." + std::to_string(gb) + "gb", gb * kGi, count};
}

// `mebibytes` are those of the instances of one, two, three and seven slices. They may be less than
// the names say, which count `gb` for each memory slot.
TemplateTable A100Geometries(int gb, const std::array<std::int64_t, 4>& mebibytes) {
  const auto instances = [&](std::int32_t count, int slices, int slots, std::int64_t memory) {
    Template each = Instances(count, slices, slots * gb);
    each.memory = memory * kMi;
    return each;
  };
  return {
      .layouts = {{"group1", {instances(7, 1, 1, mebibytes[0])}},
                  {"group2", {instances(3, 2, 2, mebibytes[1]), instances(1, 1, 1, mebibytes[0])}},
                  {"group3", {instances(2, 3, 4, mebibytes[2])}},
                  {"group4", {instances(1, 7, 8, mebibytes[3])}}}};
}

}  // namespace

const PartitionTable* BuiltInPartitions(std::string_view name) {
  static const Tables<PartitionTable> kTables = {
      {"a30", {{"1g.6gb", {1, {0, 1, 2, 3}}}, {"2g.12gb", {2, {0, 2}}}, {"4g.24gb", {4, {0}}}}},
      {"a100-40", EightSlots(5)},
      {"a100-80", EightSlots(10)},
      {"h100-80", EightSlots(10)}};
  return FindTable(kTables, name);
}

const TemplateTable* BuiltInTemplates(std::string_view name) {
  static const TemplateTable kAscendOf64 = {
      .sizes = {{"vir05_1c_16g", 16 * kGi}, {"vir10_3c_32g", 32 * kGi}}};
  static const Tables<TemplateTable> kTables = {
      {"volcano-a30",
       {.layouts = {{"group1", {Instances(4, 1, 6)}},
                    {"group2", {Instances(2, 2, 12)}},
                    {"group3", {Instances(1, 4, 24)}}}}},
      {"volcano-a100-40", A100Geometries(5, {5120, 10240, 20480, 40960})},
      {"volcano-a100-80", A100Geometries(10, {9728, 19968, 40192, 80896})},
      {"ascend-310p", {.sizes = {{"vir01", 3 * kGi}, {"vir02", 6 * kGi}, {"vir04", 12 * kGi}}}},
      {"ascend-910a",
       {.sizes = {{"vir02", 2184 * kMi},
                  {"vir04", 4369 * kMi},
                  {"vir08", 8738 * kMi},
                  {"vir16", 17476 * kMi}}}},
      {"ascend-910b2",
       {.sizes = {{"vir03_1c_8g", 8 * kGi},
                  {"vir06_1c_16g", 16 * kGi},
                  {"vir12_3c_32g", 32 * kGi}}}},
      {"ascend-910b3", kAscendOf64},
      {"ascend-910b4", {.sizes = {{"vir05_1c_8g", 8 * kGi}, {"vir10_3c_16g", 16 * kGi}}}},
      {"ascend-910b4-1", kAscendOf64},
      {"ascend-910c", kAscendOf64}};
  return FindTable(kTables, name);
}

}  // namespace gangfit
