#!/usr/bin/env bash
# Usage: control-plane.sh FOLDER
# Installs conda-forge's etcd, kube-apiserver, helm and prometheus in FOLDER/bin, unless each is
# there or on PATH.
set -euo pipefail

readonly folder=$1
PATH=$PATH:$folder/bin
hash etcd kube-apiserver helm prometheus 2>/dev/null && exit 0

[[ -d $folder/conda-meta ]] && action=install || action=create
if ! hash micromamba 2>/dev/null || ! micromamba $action --yes --quiet --prefix "$folder" \
  --override-channels --channel conda-forge etcd 'kubernetes-server=1.34' kubernetes-helm prometheus; then
  echo "make e2e needs etcd, kube-apiserver, helm and prometheus. Put them on PATH, or a" \
    "micromamba that can install them from conda-forge." >&2
  exit 1
fi
