// The message that a commit gives out.
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "capi/shim/convert.h"
#include "capi/shim/output.h"

namespace gangfit::capi {
namespace {

gangfit_share WriteShare(const Share& share, OwnedCommit& out) {
  std::string& table = out.string_storage;
  gangfit_share record = {.resource = Append(table, share.resource),
                          .profile = Append(table, share.profile),
                          .memory = share.memory.value_or(0),
                          .memory_percent = share.memory_percent.value_or(0),
                          .count = share.count,
                          .cores = share.cores,
                          .flags = 0,
                          .models = AppendNames(share.models, table, out.value_storage),
                          .deny_models = AppendNames(share.deny_models, table, out.value_storage),
                          .ids = AppendNames(share.ids, table, out.value_storage),
                          .deny_ids = AppendNames(share.deny_ids, table, out.value_storage)};
  if (share.memory) record.flags |= GANGFIT_SHARE_HAS_MEMORY;
  if (share.memory_percent) record.flags |= GANGFIT_SHARE_HAS_MEMORY_PERCENT;
  return record;
}

// Returns the record of a pod that is yet to be bound, and so will be running. Appends its entry of
// `waits_for`.
gangfit_pod WriteNewPod(const CommittedPod& committed, OwnedCommit& out) {
  std::string& table = out.string_storage;
  out.wait_storage.push_back(AppendNames(committed.waits_for, table, out.value_storage));

  const Pod& pod = committed.pod;
  gangfit_pod record{};
  record.name = Append(table, pod.name);
  record.node = Append(table, pod.node);
  record.requests = AppendAll(pod.requests, out.amount_storage, [&](const auto& request) {
    return gangfit_amount{Append(table, request.first), request.second};
  });
  record.gang = Append(table, pod.gang);
  record.group = Append(table, pod.group);
  record.index = pod.index;
  record.devices = AppendUses(pod.devices, table, out.use_storage);
  record.shares = AppendAll(pod.shares, out.share_storage,
                            [&](const Share& share) { return WriteShare(share, out); });
  record.started = pod.started;
  record.queue = Append(table, pod.queue);
  record.pool = Append(table, pod.pool);
  record.priority = pod.priority;
  if (pod.eviction_cost != 1) {
    record.eviction_cost = pod.eviction_cost;
    record.flags |= GANGFIT_POD_HAS_EVICTION_COST;
  }
  if (!pod.preemptible) record.flags |= GANGFIT_POD_NOT_PREEMPTIBLE;
  if (pod.guest) record.flags |= GANGFIT_POD_GUEST;
  if (pod.permanent) record.flags |= GANGFIT_POD_PERMANENT;
  if (pod.reserved) record.flags |= GANGFIT_POD_RESERVED;
  return record;
}

// Points the message to its storage, which must be complete.
void PointToStorage(OwnedCommit& out) {
  out.size = sizeof(gangfit_commit);
  out.strings = {out.string_storage.data(), out.string_storage.size()};
  out.commitments = ArrayOf(out.commitment_storage);
  out.pods = ArrayOf(out.pod_storage);
  out.waits_for = ArrayOf(out.wait_storage);
  out.evictions = ArrayOf(out.eviction_storage);
  out.amounts = ArrayOf(out.amount_storage);
  out.device_uses = ArrayOf(out.use_storage);
  out.shares = ArrayOf(out.share_storage);
  out.values = ArrayOf(out.value_storage);
}

}  // namespace

std::unique_ptr<OwnedCommit> WriteCommit(absl::Span<const Commitment> commitments) {
  auto out = std::make_unique<OwnedCommit>();
  const auto write_pod = [&](const CommittedPod& pod) { return WriteNewPod(pod, *out); };
  AppendAll(commitments, out->commitment_storage, [&](const Commitment& commitment) {
    return gangfit_commitment{
        .gang = Append(out->string_storage, commitment.gang),
        .reservation = static_cast<std::uint64_t>(commitment.reservation),
        .pods = AppendAll(commitment.pods, out->pod_storage, write_pod),
        .evictions =
            AppendEvictions(commitment.evictions, out->string_storage, out->eviction_storage)};
  });
  PointToStorage(*out);
  return out;
}

std::unique_ptr<OwnedCommit> WriteReport(const Pod& pod) {
  auto out = std::make_unique<OwnedCommit>();
  out->pod_storage.push_back(WriteNewPod({.pod = pod}, *out));
  PointToStorage(*out);
  return out;
}

}  // namespace gangfit::capi
