// The largest input that gangfit accepts. Anything larger is refused with InvalidArgument and a
// message that contains the word "limit".
#pragma once

#include <cstdint>

namespace gangfit::limits {

inline constexpr std::int64_t kNodes = 1'000'000;
inline constexpr std::int64_t kTopologies = 64;
inline constexpr std::int64_t kLevels = 16;  // in one topology
inline constexpr std::int64_t kNodeDevices = 1'024;
inline constexpr std::int64_t kDeviceTenants = 1'024;
inline constexpr std::int64_t kDeviceSlots = 64;  // of partitions, or instances of a layout
inline constexpr std::int64_t kPodShares = 64;
inline constexpr std::int64_t kPodDeviceRequests =
    256;  // in all its claims; likewise their constraints
inline constexpr std::int64_t kResourceNames = 256;  // that one cluster has in use at a time
inline constexpr std::int64_t kGangDepth = 16;       // groups on a path, the root included
inline constexpr std::int64_t kGangPods = 1'000'000;
inline constexpr std::int64_t kGangCopies = 2'000'000;  // of all groups together
inline constexpr std::int64_t kGangShapes = 1'024;      // leaves that differ in where they fit
inline constexpr std::int64_t kPodAffinities = 256;  // requirements, in all terms of nodeAffinity
inline constexpr std::int64_t kPodTolerations = 256;
inline constexpr std::int64_t kSpares = 64;             // of one copy
inline constexpr std::int64_t kDocumentDepth = 64;      // nesting of JSON and YAML
inline constexpr std::int64_t kAliasMebibytes = 256;    // that YAML aliases expand to in one file
inline constexpr std::int64_t kWorkloadGangs = 10'000;  // that one manifest stands for
// The clock ends in 2262. Once it is past the year 2000, one batch moves it by at most this much.
inline constexpr std::int64_t kClockStepDays = 366;

}  // namespace gangfit::limits
