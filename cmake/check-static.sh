#!/usr/bin/env bash
# Usage: check-static.sh BINARY...
# Fails if one of them needs a loader or a shared library.
set -euo pipefail

for binary; do
  headers=$(LC_ALL=C readelf --program-headers --dynamic "$binary")
  if grep -E 'program interpreter|\(NEEDED\)' <<<"$headers" >&2; then
    echo "$binary is not static." >&2
    exit 1
  fi
done
