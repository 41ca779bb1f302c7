#!/usr/bin/env bash
# Usage, in the source root: run_commands.sh BIN_DIR <COMMANDS
# Runs commands of the manual in a new folder, with stand-ins for what would take minutes or reach
# out of it.
set -euo pipefail
root=$PWD work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p build data/csv
ln -s "$1" build/bin
ln -s "$root"/bench/testdata/* data
ln -s "$root"/bench/testdata/openb_node_list_gpu_node.csv data/csv
ln -s "$root"/bench/testdata/openb_pod_list_halves.csv data/csv/openb_pod_list_default.csv
PATH=$1:$PATH

make() { MAKEFLAGS='' command make --dry-run -C "$root" "$@"; }
# As in: go test PACKAGE...
go() { compgen -G "$root/$2/*_test.go" >/dev/null; }
kubectl() {
  case $1 in
    api-resources) echo "nodes no v1 false Node" ;;
    *) awk 'FNR == 1 { print "---" } 1' "$root"/examples/samples/{cluster,prefill-decode}.yaml ;;
  esac
}
# As in: sudo apt-get install PACKAGE...
sudo() { for package in "${@:3}"; do grep -q " $package\$" "$root/cmake/setup.sh"; done; }

eval "$(sed -E 's/GANGFIT_SEEDS=[0-9]+/GANGFIT_SEEDS=1/')"
