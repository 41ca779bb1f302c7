#!/usr/bin/env bash
# Usage: flags.sh GANGFIT
# Uses each command and flag that is new in version 1.1, and relies on its exit statuses.
set -euo pipefail
gangfit=$1

input='
format: gangfit/v1
topologies: [{name: network, levels: [{name: rack, key: rack}]}]
nodes:
- {name: a, labels: {rack: r1}, allocatable: {cpu: 4}}
- {name: b, labels: {rack: r2}, allocatable: {cpu: 4}}
- {name: c, labels: {rack: r3}, allocatable: {memory: 4}, taints: [{key: spot, effect: NoSchedule}]}
running:
- {name: web-0, node: a, gang: web, index: 0, evictionCost: 5}
- {name: web-1, node: b, gang: web, index: 1}
gangs:
- {name: web, pods: 2, requests: {cpu: 1}, moves: singly}
- {name: train, pods: 1, requests: {cpu: 4}}
- {name: huge, pods: 3, requests: {cpu: 4}}
'

# STATUS PATTERN ARGUMENT...
expect() {
  local status=0 output
  output=$("$gangfit" "${@:3}" <<<"$input") || status=$?
  [[ $status == "$1" && $output =~ $2 ]] || { echo "${*:3} gives $status: $output" >&2; exit 1; }
}

expect 0 '"web-1"' move --json --fit train --budget 1000000 -
expect 0 '"web-0"' move --json --empty a -
expect 0 '"web-0"' move --json --empty rack=r1 -
expect 1 '"MaxCost"' move --json --empty a --max-cost 4 -
expect 0 '"freed": ?\["r2"\]' move --json --free rack=1 --resource cpu -
expect 2 '^$' move -

expect 0 '"admitted": ?true' admit --json --gang train -
expect 1 '"admitted": ?false' admit --json --gang huge -

expect 0 '"copies": ?3,' capacity --json --pod cpu=1 --selector rack=r1 -
expect 0 '"copies": ?0,' capacity --json --pod memory=1 -
expect 0 '"copies": ?4,' capacity --json --pod memory=1 --tolerate spot:NoSchedule -
expect 0 '"copies": ?4,' capacity --json --pod memory=1 --tolerate-all -

input='
NAME      SHORTNAMES   APIVERSION   NAMESPACED   KIND
nodes     no           v1           false        Node
secrets                v1           true         Secret
jobs                   batch/v1     true         Job
'
expect 0 '^nodes,jobs\.batch$' kinds
