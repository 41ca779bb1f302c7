/* Compiled programs depend on these numbers. Only a SIZE may change, as a field is appended. */
#include "gangfit.h"

#define SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " changed size")
#define AT(type, field, offset) \
  _Static_assert(offsetof(type, field) == (offset), #type "." #field " moved")
#define IS(constant, value) _Static_assert((constant) == (value), #constant " changed")

/* Records are the same on every machine. */
SIZE(gangfit_string, 8);
AT(gangfit_string, size, 4);

SIZE(gangfit_range, 8);
AT(gangfit_range, count, 4);

SIZE(gangfit_label, 16);
AT(gangfit_label, value, 8);

SIZE(gangfit_amount, 16);
AT(gangfit_amount, value, 8);

SIZE(gangfit_taint, 20);
AT(gangfit_taint, value, 8);
AT(gangfit_taint, effect, 16);

SIZE(gangfit_device, 96);
AT(gangfit_device, resource, 8);
AT(gangfit_device, domain, 16);
AT(gangfit_device, fabrics, 24);
AT(gangfit_device, flags, 32);
AT(gangfit_device, slots, 36);
AT(gangfit_device, memory, 40);
AT(gangfit_device, model, 48);
AT(gangfit_device, partitions, 56);
AT(gangfit_device, templates, 64);
AT(gangfit_device, attributes, 72);
AT(gangfit_device, taints, 80);
AT(gangfit_device, consumes, 88);

SIZE(gangfit_device_link, 20);
AT(gangfit_device_link, b, 8);
AT(gangfit_device_link, score, 16);

SIZE(gangfit_device_use, 40);
AT(gangfit_device_use, template_name, 8);
AT(gangfit_device_use, start, 16);
AT(gangfit_device_use, flags, 20);
AT(gangfit_device_use, request, 24);
AT(gangfit_device_use, shared_claim, 32);

SIZE(gangfit_share, 72);
AT(gangfit_share, profile, 8);
AT(gangfit_share, memory, 16);
AT(gangfit_share, memory_percent, 24);
AT(gangfit_share, count, 28);
AT(gangfit_share, cores, 32);
AT(gangfit_share, flags, 36);
AT(gangfit_share, models, 40);
AT(gangfit_share, deny_models, 48);
AT(gangfit_share, ids, 56);
AT(gangfit_share, deny_ids, 64);

SIZE(gangfit_device_trust, 12);
AT(gangfit_device_trust, trust, 8);

SIZE(gangfit_node, 100);
AT(gangfit_node, labels, 8);
AT(gangfit_node, allocatable, 16);
AT(gangfit_node, used, 24);
AT(gangfit_node, taints, 32);
AT(gangfit_node, flags, 40);
AT(gangfit_node, devices, 44);
AT(gangfit_node, links, 52);
AT(gangfit_node, device_trust, 60);
AT(gangfit_node, uid, 68);
AT(gangfit_node, resource_version, 76);
AT(gangfit_node, pool, 84);
AT(gangfit_node, counters, 92);

SIZE(gangfit_pod, 104);
AT(gangfit_pod, node, 8);
AT(gangfit_pod, requests, 16);
AT(gangfit_pod, gang, 24);
AT(gangfit_pod, group, 32);
AT(gangfit_pod, index, 40);
AT(gangfit_pod, state, 44);
AT(gangfit_pod, devices, 48);
AT(gangfit_pod, shares, 56);
AT(gangfit_pod, started, 64);
AT(gangfit_pod, queue, 72);
AT(gangfit_pod, pool, 80);
AT(gangfit_pod, priority, 88);
AT(gangfit_pod, eviction_cost, 92);
AT(gangfit_pod, flags, 96);

SIZE(gangfit_toleration, 24);
AT(gangfit_toleration, value, 8);
AT(gangfit_toleration, op, 16);
AT(gangfit_toleration, effect, 20);

SIZE(gangfit_label_requirement, 20);
AT(gangfit_label_requirement, values, 8);
AT(gangfit_label_requirement, op, 16);

SIZE(gangfit_affinity_term, 8);

SIZE(gangfit_spread, 16);
AT(gangfit_spread, max, 8);

SIZE(gangfit_group, 248);
AT(gangfit_group, parent, 8);
AT(gangfit_group, flags, 12);
AT(gangfit_group, replicas, 16);
AT(gangfit_group, min_replicas, 24);
AT(gangfit_group, pods, 32);
AT(gangfit_group, min_pods, 40);
AT(gangfit_group, min_groups, 48);
AT(gangfit_group, topology, 56);
AT(gangfit_group, required, 64);
AT(gangfit_group, preferred, 72);
AT(gangfit_group, spread_pods, 80);
AT(gangfit_group, spread_replicas, 96);
AT(gangfit_group, requests, 112);
AT(gangfit_group, node_selector, 120);
AT(gangfit_group, node_affinity, 128);
AT(gangfit_group, tolerations, 136);
AT(gangfit_group, device_domain, 144);
AT(gangfit_group, fabric, 148);
AT(gangfit_group, device_resources, 152);
AT(gangfit_group, shares, 160);
AT(gangfit_group, exclusive_level, 168);
AT(gangfit_group, exclusive_key, 176);
AT(gangfit_group, exclusive_owner, 184);
AT(gangfit_group, together_level, 192);
AT(gangfit_group, together_key, 200);
AT(gangfit_group, max_replicas, 208);
AT(gangfit_group, max_pods, 216);
AT(gangfit_group, spares, 224);
AT(gangfit_group, claims_json, 232);
AT(gangfit_group, moves, 240);

SIZE(gangfit_moved_pod, 32);
AT(gangfit_moved_pod, from, 8);
AT(gangfit_moved_pod, to, 16);
AT(gangfit_moved_pod, devices, 24);

SIZE(gangfit_move_step, 16);
AT(gangfit_move_step, pods, 8);

SIZE(gangfit_hold, 40);
AT(gangfit_hold, nodes, 8);
AT(gangfit_hold, until_ns, 16);
AT(gangfit_hold, priority, 24);
AT(gangfit_hold, flags, 28);
AT(gangfit_hold, pool, 32);

SIZE(gangfit_disruption_budget, 24);
AT(gangfit_disruption_budget, pods, 8);
AT(gangfit_disruption_budget, allowed, 16);

SIZE(gangfit_commitment, 32);
AT(gangfit_commitment, reservation, 8);
AT(gangfit_commitment, pods, 16);
AT(gangfit_commitment, evictions, 24);

SIZE(gangfit_round_fault, 24);
AT(gangfit_round_fault, name, 8);
AT(gangfit_round_fault, message, 16);

SIZE(gangfit_pod_name, 16);
AT(gangfit_pod_name, name, 8);

SIZE(gangfit_node_mask, 60);
AT(gangfit_node_mask, deny, 8);
AT(gangfit_node_mask, allow, 16);
AT(gangfit_node_mask, flags, 24);
AT(gangfit_node_mask, rule, 28);
AT(gangfit_node_mask, avoid, 36);
AT(gangfit_node_mask, topology, 44);
AT(gangfit_node_mask, level, 52);

SIZE(gangfit_placed_pod, 28);
AT(gangfit_placed_pod, node, 8);
AT(gangfit_placed_pod, index, 16);
AT(gangfit_placed_pod, devices, 20);

SIZE(gangfit_fallback, 12);
AT(gangfit_fallback, priority, 8);

SIZE(gangfit_candidate, 20);
AT(gangfit_candidate, rank, 8);
AT(gangfit_candidate, cost, 12);
AT(gangfit_candidate, flags, 16);

SIZE(gangfit_eviction, 24);
AT(gangfit_eviction, node, 8);
AT(gangfit_eviction, reason, 16);

#if UINTPTR_MAX == UINT64_MAX
SIZE(gangfit_error, 16);
AT(gangfit_error, message, 8);

SIZE(gangfit_text, 16);
AT(gangfit_text, size, 8);

SIZE(gangfit_array, 24);
AT(gangfit_array, count, 8);
AT(gangfit_array, stride, 16);

SIZE(gangfit_changes, 568);
AT(gangfit_changes, strings, 8);
AT(gangfit_changes, nodes, 24);
AT(gangfit_changes, pods, 48);
AT(gangfit_changes, removed_nodes, 72);
AT(gangfit_changes, removed_pods, 96);
AT(gangfit_changes, labels, 120);
AT(gangfit_changes, amounts, 144);
AT(gangfit_changes, taints, 168);
AT(gangfit_changes, topologies_json, 192);
AT(gangfit_changes, devices, 200);
AT(gangfit_changes, fabrics, 224);
AT(gangfit_changes, links, 248);
AT(gangfit_changes, device_uses, 272);
AT(gangfit_changes, device_trust, 296);
AT(gangfit_changes, device_settings_json, 320);
AT(gangfit_changes, now_ns, 328);
AT(gangfit_changes, shares, 336);
AT(gangfit_changes, values, 360);
AT(gangfit_changes, sharing_json, 384);
AT(gangfit_changes, gangs, 392);
AT(gangfit_changes, groups, 416);
AT(gangfit_changes, removed_gangs, 440);
AT(gangfit_changes, holds, 464);
AT(gangfit_changes, removed_holds, 488);
AT(gangfit_changes, disruption_budgets, 512);
AT(gangfit_changes, removed_disruption_budgets, 536);
AT(gangfit_changes, pool_setup_json, 560);

SIZE(gangfit_inventory_update, 64);
AT(gangfit_inventory_update, strings, 8);
AT(gangfit_inventory_update, provider, 24);
AT(gangfit_inventory_update, node, 32);
AT(gangfit_inventory_update, uid, 40);
AT(gangfit_inventory_update, resource_version, 48);
AT(gangfit_inventory_update, document, 56);

SIZE(gangfit_gang, 288);
AT(gangfit_gang, strings, 8);
AT(gangfit_gang, groups, 24);
AT(gangfit_gang, amounts, 48);
AT(gangfit_gang, labels, 72);
AT(gangfit_gang, terms, 96);
AT(gangfit_gang, requirements, 120);
AT(gangfit_gang, values, 144);
AT(gangfit_gang, tolerations, 168);
AT(gangfit_gang, priority, 192);
AT(gangfit_gang, flags, 196);
AT(gangfit_gang, shares, 200);
AT(gangfit_gang, queue, 224);
AT(gangfit_gang, pools, 232);
AT(gangfit_gang, away, 240);
AT(gangfit_gang, hold_until_ns, 264);
AT(gangfit_gang, wait_until_ns, 272);
AT(gangfit_gang, wait_score, 280);

SIZE(gangfit_place_options, 144);
AT(gangfit_place_options, strings, 8);
AT(gangfit_place_options, masks, 24);
AT(gangfit_place_options, nodes, 48);
AT(gangfit_place_options, cancel, 72);
AT(gangfit_place_options, hints, 80);
AT(gangfit_place_options, budget, 88);
AT(gangfit_place_options, timeout_ns, 96);
AT(gangfit_place_options, flags, 104);
AT(gangfit_place_options, share_policy, 112);
AT(gangfit_place_options, candidates, 120);

SIZE(gangfit_gang_request, 16);
AT(gangfit_gang_request, options, 8);

SIZE(gangfit_plan, 232);
AT(gangfit_plan, strings, 8);
AT(gangfit_plan, pods, 24);
AT(gangfit_plan, cost, 48);
AT(gangfit_plan, gang, 72);
AT(gangfit_plan, verdict, 80);
AT(gangfit_plan, flags, 84);
AT(gangfit_plan, lacking, 88);
AT(gangfit_plan, work, 96);
AT(gangfit_plan, score, 104);
AT(gangfit_plan, reason, 112);
AT(gangfit_plan, message, 120);
AT(gangfit_plan, explanation_json, 128);
AT(gangfit_plan, device_uses, 136);
AT(gangfit_plan, evictions, 160);
AT(gangfit_plan, holds, 184);
AT(gangfit_plan, values, 208);

SIZE(gangfit_pool_plan, 56);
AT(gangfit_pool_plan, earlier_holds, 8);
AT(gangfit_pool_plan, pool, 32);
AT(gangfit_pool_plan, priority, 40);
AT(gangfit_pool_plan, flags, 44);
AT(gangfit_pool_plan, borrowed, 48);

SIZE(gangfit_round, 80);
AT(gangfit_round, strings, 8);
AT(gangfit_round, plans, 24);
AT(gangfit_round, faults, 48);
AT(gangfit_round, usage_json, 72);

SIZE(gangfit_commit, 216);
AT(gangfit_commit, strings, 8);
AT(gangfit_commit, commitments, 24);
AT(gangfit_commit, pods, 48);
AT(gangfit_commit, waits_for, 72);
AT(gangfit_commit, evictions, 96);
AT(gangfit_commit, amounts, 120);
AT(gangfit_commit, device_uses, 144);
AT(gangfit_commit, shares, 168);
AT(gangfit_commit, values, 192);

SIZE(gangfit_move_goal, 96);
AT(gangfit_move_goal, strings, 8);
AT(gangfit_move_goal, empty, 24);
AT(gangfit_move_goal, fit, 48);
AT(gangfit_move_goal, free_level, 56);
AT(gangfit_move_goal, free_resource, 64);
AT(gangfit_move_goal, free_count, 72);
AT(gangfit_move_goal, max_cost, 80);
AT(gangfit_move_goal, flags, 88);

SIZE(gangfit_move_options, 32);
AT(gangfit_move_options, cancel, 8);
AT(gangfit_move_options, budget, 16);
AT(gangfit_move_options, timeout_ns, 24);

SIZE(gangfit_move_plan, 144);
AT(gangfit_move_plan, strings, 8);
AT(gangfit_move_plan, steps, 24);
AT(gangfit_move_plan, pods, 48);
AT(gangfit_move_plan, device_uses, 72);
AT(gangfit_move_plan, fitted, 96);
AT(gangfit_move_plan, verdict, 104);
AT(gangfit_move_plan, flags, 108);
AT(gangfit_move_plan, cost, 112);
AT(gangfit_move_plan, work, 120);
AT(gangfit_move_plan, reason, 128);
AT(gangfit_move_plan, message, 136);
#endif

IS(GANGFIT_INVALID_ARGUMENT, 1);
IS(GANGFIT_FAILED_PRECONDITION, 2);
IS(GANGFIT_ABORTED, 3);
IS(GANGFIT_RESOURCE_EXHAUSTED, 4);
IS(GANGFIT_INTERNAL, 5);
IS(GANGFIT_POD_GUEST, 4);
IS(GANGFIT_POD_PERMANENT, 8);
IS(GANGFIT_POD_RESERVED, 16);
IS(GANGFIT_POOL_PLAN_NEEDS_RELEASING, 1);
IS(GANGFIT_HOLD_CLOSED, 1);
IS(GANGFIT_GANG_REPAIR, 4);
IS(GANGFIT_WAITING, 3);
IS(GANGFIT_PLAN_GUEST, 2);
IS(GANGFIT_EFFECT_DEFAULT, 0);
IS(GANGFIT_EFFECT_NO_SCHEDULE, 1);
IS(GANGFIT_EFFECT_PREFER_NO_SCHEDULE, 2);
IS(GANGFIT_EFFECT_NO_EXECUTE, 3);
IS(GANGFIT_DEVICE_UNHEALTHY, 1);
IS(GANGFIT_DEVICE_REMOTE, 2);
IS(GANGFIT_NODE_UNSCHEDULABLE, 1);
IS(GANGFIT_POD_RUNNING, 0);
IS(GANGFIT_POD_RELEASING, 1);
IS(GANGFIT_POD_DONE, 2);
IS(GANGFIT_TOLERATION_EQUAL, 0);
IS(GANGFIT_TOLERATION_EXISTS, 1);
IS(GANGFIT_LABEL_IN, 0);
IS(GANGFIT_LABEL_NOT_IN, 1);
IS(GANGFIT_LABEL_EXISTS, 2);
IS(GANGFIT_LABEL_DOES_NOT_EXIST, 3);
IS(GANGFIT_LABEL_GT, 4);
IS(GANGFIT_LABEL_LT, 5);
IS(GANGFIT_RULE_NONE, 0);
IS(GANGFIT_RULE_PREFERRED, 1);
IS(GANGFIT_RULE_REQUIRED, 2);
IS(GANGFIT_GROUP_HAS_MIN_REPLICAS, 1);
IS(GANGFIT_GROUP_HAS_MIN_PODS, 2);
IS(GANGFIT_GROUP_HAS_MIN_GROUPS, 4);
IS(GANGFIT_MASK_HAS_ALLOW, 1);
IS(GANGFIT_OPTIONS_USE_RELEASING, 1);
IS(GANGFIT_UNDECIDED, 0);
IS(GANGFIT_PLACED, 1);
IS(GANGFIT_INFEASIBLE, 2);
IS(GANGFIT_PLAN_OPTIMAL, 1);
IS(GANGFIT_TRUST_EXACT, 0);
IS(GANGFIT_TRUST_UNENFORCED, 1);
IS(GANGFIT_TRUST_STALE, 2);
IS(GANGFIT_TRUST_NOT_READY, 3);
IS(GANGFIT_TEXT_DEVICE_POLICY, 1);
IS(GANGFIT_TEXT_REGISTRATION, 2);
IS(GANGFIT_TEXT_REQUEST, 3);
IS(GANGFIT_TEXT_ALLOCATION, 4);
IS(GANGFIT_STEP_COMMIT, 1);
IS(GANGFIT_STEP_CONFIRM, 2);
IS(GANGFIT_STEP_RELEASE, 3);
IS(GANGFIT_STEP_FREED, 4);
IS(GANGFIT_STEP_DOUBT, 5);
IS(GANGFIT_STEP_RENEW, 6);
IS(GANGFIT_USE_HAS_START, 1);
IS(GANGFIT_SHARE_HAS_MEMORY, 1);
IS(GANGFIT_SHARE_HAS_MEMORY_PERCENT, 2);
IS(GANGFIT_POLICY_LEAST_FRAGMENTATION, 0);
IS(GANGFIT_POLICY_BINPACK, 1);
IS(GANGFIT_POLICY_SPREAD, 2);
IS(GANGFIT_POD_NOT_PREEMPTIBLE, 1);
IS(GANGFIT_POD_HAS_EVICTION_COST, 2);
IS(GANGFIT_GANG_PREEMPT, 1);
IS(GANGFIT_GANG_NOT_PREEMPTIBLE, 2);
IS(GANGFIT_CANDIDATE_HAS_COST, 1);
IS(GANGFIT_OPTIONS_HAS_CANDIDATES, 2);
IS(GANGFIT_MOVES_NEVER, 0);
IS(GANGFIT_MOVES_WHOLE, 1);
IS(GANGFIT_MOVES_SINGLY, 2);
IS(GANGFIT_GOAL_HAS_MAX_COST, 1);
IS(GANGFIT_MOVE_UNDECIDED, 0);
IS(GANGFIT_MOVE_PLANNED, 1);
IS(GANGFIT_MOVE_INFEASIBLE, 2);
