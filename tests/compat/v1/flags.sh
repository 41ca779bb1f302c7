#!/usr/bin/env bash
# Usage: flags.sh GANGFIT
# Uses each flag of version 1.0, and relies on its exit statuses.
set -euo pipefail
gangfit=$1 work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >input.yaml <<'INPUT'
format: gangfit/v1
nodes:
- name: a
  labels: {rack: r}
  allocatable: {gpu: 3}
  devices: [{id: a0, resource: gpu}, {id: a1, resource: gpu}, {id: a2, resource: gpu}]
  linkMatrix: |2
          GPU0  GPU1  GPU2
    GPU0   X    SYS   NV4
    GPU1  SYS    X    SYS
    GPU2  NV4   SYS    X
gangs:
- {name: small, pods: 1, requests: {gpu: 2}}
- {name: large, pods: 2, requests: {gpu: 2}}
INPUT

# STATUS PATTERN ARGUMENT...
expect() {
  local status=0 output
  output=$("$gangfit" "${@:3}" <input.yaml) || status=$?
  [[ $status == "$1" && $output =~ $2 ]] || { echo "${*:3} gives $status: $output" >&2; exit 1; }
}

expect 0 '"a0".*"a2"' plan --json --strict --gang small input.yaml
expect 1 '"infeasible"' plan --json --budget 100000 --html page.html -
expect 1 '"remedies"' explain --json --domain-attribute numa .
expect 0 '"copies": ?1' capacity --json --levels rack --pod gpu=1 --pods 2 -
expect 0 '2026-03-01T09:00:00Z' convert --now 2026-03-01T09:00:00Z -
expect 2 '^$' plan missing.yaml
expect 0 . --version
expect 0 . --help
expect 0 . -h
[[ -s page.html ]]
