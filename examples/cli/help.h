#pragma once

#include <string_view>

namespace gangfit::cli {

inline constexpr std::string_view kHelp = R"(Usage: gangfit COMMAND [OPTION]... FILE...

Says where each gang of pods fits in a cluster, or why it fits nowhere. It only
reads files: nothing is bound, evicted or moved, and no cluster is contacted.

Commands:
  plan      Places the gangs that lack pods, by falling priority and then
            oldest first. Each sees what the earlier ones took.
  explain   As plan, and for each gang that does not fit, the nearest misses
            and the smallest changes that would make it fit.
  move      The cheapest steps that restart running jobs elsewhere, so that a
            gang fits or nodes come free. It needs one goal: --fit, --empty,
            --free, or else a scenario's `goal`.
  capacity  Free against usable room by level, the largest gang that fits, and
            how many copies of each gang do.
  convert   Prints the scenario that the input means.
  round     One scheduling round over a scenario's pools and queues.
  admit     Whether each gang could ever run, pool by pool, were all nodes
            empty and uncordoned.
  kinds     Reads the table of `kubectl api-resources`, and prints those of its
            resources that gangfit reads, for `kubectl get`.

A FILE is JSON or YAML, a folder of those, or - for standard input. Give any
mix, in any order, of:
  Kubernetes  nodes, pods, Jobs, Deployments, StatefulSets, pod groups, volumes,
              claims, quotas, disruption budgets, and lists of those
  schedulers  the topologies, groups, jobs and queues of Volcano, KAI, Grove,
              Kueue, Koordinator and scheduler-plugins
  workloads   JobSet, LeaderWorkerSet, and those of Kubeflow, Ray and Dynamo
  scenarios   documents with `format: gangfit/v1`, such as a session's dump

Options:
  --json            Print everything as JSON, in place of a shortened tree.
  --html FILE       Also draw the cluster and the plans on one page.
  --gang NAME       Ask about this gang alone. It can be given several times.
  --pod R=N,...     For capacity: a pod's requests, in place of the gangs.
  --pods N          With --pod: how many make a gang. The default is 1.
  --selector KEY=VALUE,...
                    With --pod: its nodes' labels. Also KEY!=VALUE, KEY, !KEY.
  --tolerate KEY[=VALUE][:EFFECT],...
                    With --pod: taints that it tolerates, beside that of each
                    accelerator that it requests.
  --tolerate-all    With --pod: it tolerates every taint.
  --fit GANG        For move: make room for this gang, and evict nothing.
  --empty NODE,...  For move: clear these nodes. It also takes a label
                    selector, written as for --selector.
  --free LEVEL=N    For move: have N whole domains of that level free.
  --resource NAME   For move: what a free node has none of in use. By default
                    it is the nodes' accelerator.
  --max-cost COST   For move: the most that the moved pods may cost in all.
  --levels KEY,...  Node labels, broadest first, in place of a topology object.
  --domain-attribute NAME
                    The attribute that names a DRA device's local domain.
  --strict          Refuse a rule that gangfit does not honour, and input with
                    no gang. Otherwise each is a warning.
  --budget WORK     The most search work for each gang, or for a move plan. 0
                    picks one by size. Raise it if an answer is undecided.
  --now TIME        The time that holds, waits and inventories go by, as in
                    2026-03-01T09:00:00Z. By default a scenario's `now`, or
                    when the newest inventory was observed.
  -h, --help        Print this text.
  --version         Print the version.

Exit status:
  0  every gang is placed or admitted, or the moves are planned
  1  some gang is not, or there is no move plan
  2  bad input or arguments
  3  gangfit itself failed

Why is my job pending?
  kubectl get $(kubectl api-resources | gangfit kinds) -A -o json |
    gangfit explain -

How many pods of 8 GPUs fit in one rack?
  gangfit capacity --levels example.com/rack --pod nvidia.com/gpu=8 dump.json

What has to move to free two racks?
  gangfit move --levels example.com/rack --free example.com/rack=2 dump.json

A small scenario:
  format: gangfit/v1
  topologies:
  - name: network
    levels: [{name: rack, key: rack}, {name: host, key: kubernetes.io/hostname}]
  nodes:
  - {name: a, labels: {rack: r1}, allocatable: {cpu: 32, nvidia.com/gpu: 8}}
  - {name: b, labels: {rack: r1}, allocatable: {cpu: 32, nvidia.com/gpu: 8}}
  running:
  - {name: web, node: a, requests: {cpu: 500m}}
  gangs:
  - name: train
    required: rack          # or `preferred`; on any group
    groups:
    - {name: launcher, pods: 1, requests: {cpu: 2}}
    - {name: worker, pods: 4, minPods: 2, requests: {nvidia.com/gpu: 4}}
docs/format.md has every key, docs/manifests.md every kind.
)";

}  // namespace gangfit::cli
