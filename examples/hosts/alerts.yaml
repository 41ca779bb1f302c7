# Prometheus rules for either scheduler. List this file in rule_files, or make it the spec of a PrometheusRule.
groups:
- name: gangfit
  rules:
  - alert: GangfitAbsent
    expr: absent(gangfit_resyncs_total)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: No scheduler reports gangfit's metrics.
      description: The scheduler is down, is not scraped, or runs the host's own image, which ignores the plugin.
  - alert: GangfitMisconfigured
    expr: gangfit_config_errors > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: gangfit does not run as it is configured.
      description: The cause is "{{ $labels.cause }}". The scheduler's log has the error.
  - alert: GangfitInternalError
    # A series starts with its first error, which increase() does not see.
    expr: |
      increase(gangfit_plans_total{reason="InternalError"}[15m]) > 0
      or (gangfit_plans_total{reason="InternalError"} unless gangfit_plans_total offset 15m)
      or increase(gangfit_eviction_plans_total{reason="InternalError"}[15m]) > 0
      or (gangfit_eviction_plans_total{reason="InternalError"} unless gangfit_eviction_plans_total offset 15m)
    labels: {severity: warning}
    annotations:
      summary: gangfit failed while it planned a gang.
      description: Look for InternalError in the scheduler's log, and report it.
  - alert: GangfitOftenFallsBack
    expr: |
      sum without (reason) (rate(gangfit_fallbacks_total[10m]))
      > 0.2 * sum without (mode, verdict, reason) (rate(gangfit_plans_total{mode="active"}[10m]))
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: gangfit leaves more than a fifth of its decisions to the host.
      description: The label "reason" of gangfit_fallbacks_total says why.
  - alert: GangfitSlow
    expr: sum without (mode) (rate(gangfit_plan_duration_seconds_sum[10m])) > 0.5
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The scheduler spends more than half of its time in gangfit's plans.
      description: Lower the argument "timeout" or "budget".
  - alert: GangfitHoldsNotSaved
    expr: increase(gangfit_state_errors_total[10m]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: gangfit cannot read or write its ConfigMap, so a restart would lose the holds.
      description: Check the scheduler's permissions on ConfigMaps in its own namespace.
  - alert: GangfitEvictionsFailing
    expr: increase(gangfit_eviction_retries_total[10m]) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Pods that gangfit chose as victims keep failing to be evicted.
      description: A gang may be running in part. Look for a webhook that refuses to delete its pods.
  - alert: GangfitDrift
    expr: increase(gangfit_drift_total[1h]) > 0
    labels: {severity: warning}
    annotations:
      summary: gangfit's copy of the cluster was out of date.
      description: A full load has corrected it. Report it, and lower "resyncPeriod" meanwhile.
