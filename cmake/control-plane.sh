#!/usr/bin/env bash
# Usage: control-plane.sh FOLDER
# Installs conda-forge's etcd and kube-apiserver in FOLDER/bin, unless each is there or on PATH.
set -euo pipefail

readonly folder=$1
PATH=$PATH:$folder/bin
hash etcd kube-apiserver 2>/dev/null && exit 0

if ! hash micromamba 2>/dev/null || ! micromamba create --yes --quiet --prefix "$folder" \
  --override-channels --channel conda-forge etcd 'kubernetes-server=1.34'; then
  echo "make e2e needs etcd and kube-apiserver. Put both on PATH, or a micromamba that can" \
    "install them from conda-forge." >&2
  exit 1
fi
