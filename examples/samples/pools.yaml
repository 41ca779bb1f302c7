# For `gangfit round`. The pool "batch" has no nodes, and runs on those that "gpu" leaves idle.
format: gangfit/v1
pools:
- {name: gpu}
- {name: batch, awayPools: [gpu]}
queues:
- {name: research, weight: 3}
- {name: data, limits: {cpu: 0.9}}
nodes:
- {name: g1, pool: gpu, allocatable: {cpu: 64, nvidia.com/gpu: 8}}
- {name: g2, pool: gpu, allocatable: {cpu: 64, nvidia.com/gpu: 8}}
running:
- {name: etl-0, node: g1, queue: data, pool: batch, requests: {cpu: 48}}
- {name: etl-1, node: g2, queue: data, pool: batch, requests: {cpu: 32}, evictionCost: 5}
gangs:
- {name: train, queue: research, pools: [gpu], pods: 1, requests: {cpu: 48, nvidia.com/gpu: 8}}
- {name: report, queue: data, pools: [batch], pods: 2, requests: {cpu: 16}}
- {name: backfill, queue: data, pools: [batch], pods: 1, requests: {cpu: 16}}
