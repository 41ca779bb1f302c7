#!/usr/bin/env bash
# Usage: hosts-go.sh ARGUMENT...
# Runs a go that is new enough for the hosts' modules: the one on PATH, or else one that it fetches
# into .cache/. GOTOOLCHAIN would do that from Go 1.21 on, but Debian 12 has 1.19.
set -euo pipefail

readonly pinned=go1.27.3
root=$(cd "$(dirname "$0")/.." && pwd)
least=go$(sed -n 's/^go //p' "$root/capi/go/kai/go.mod")
readonly root least toolchain=$root/.cache/$pinned
export GOTOOLCHAIN=local

printf '%s\n' "$least" "$(go env GOVERSION)" | sort -C -V && exec go "$@"

if [[ ! -d $toolchain ]]; then
  echo "The hosts need $least or later: fetching $pinned." >&2
  module=golang.org/toolchain@v0.0.1-$pinned.$(go env GOHOSTOS)-$(go env GOHOSTARCH)
  # Go's checksum database vouches for the download, whatever the user's settings exempt from it.
  (cd / && GOSUMDB=sum.golang.org GONOSUMDB=none go mod download "$module")

  # A module has no executable bits and no nested go.mod, so a copy gets them back.
  mkdir -p "$root/.cache"
  copy=$(mktemp -d "$toolchain.XXXXXX")
  cp -R "$(go env GOMODCACHE)/$module/." "$copy"
  chmod -R u+w "$copy"
  chmod -R +x "$copy/bin" "$copy/pkg/tool"
  find "$copy" -name _go.mod | while read -r file; do cp "$file" "${file%/*}/go.mod"; done
  mv "$copy" "$toolchain"
fi
GOROOT=$toolchain PATH=$toolchain/bin:$PATH exec go "$@"
