#!/usr/bin/env bash
# Usage: control-plane.sh FOLDER
# Puts etcd, kube-apiserver, helm and prometheus in FOLDER/bin, unless each is there or on PATH.
# If micromamba can install them from conda-forge, that takes seconds. Otherwise Go builds them.
set -euo pipefail

readonly folder=$1
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$PATH:$folder/bin
hash etcd kube-apiserver helm prometheus 2>/dev/null && exit 0

[[ -d $folder/conda-meta ]] && action=install || action=create
hash micromamba 2>/dev/null && micromamba $action --yes --quiet --prefix "$folder" --override-channels \
  --channel conda-forge etcd 'kubernetes-server=1.34' kubernetes-helm prometheus && exit 0

echo "Building etcd, kube-apiserver, helm and prometheus from source, which takes minutes." >&2
# The tag leaves out Prometheus's clients for the clouds, which are most of its code.
bash "$root/cmake/hosts-go.sh" -C "$root/tests/e2e/servers" build -tags remove_all_sd -o "$folder/bin/" tool
mv "$folder/bin/server" "$folder/bin/etcd"
