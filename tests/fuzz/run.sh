#!/usr/bin/env bash
# Usage, in the source root: run.sh BUILD_DIR SECONDS TARGET
# Fuzzes one target. What it learns stays in BUILD_DIR/fuzz/, beside any input that fails.
set -euo pipefail
build=$1 seconds=$2 target=$3
work=$build/fuzz/$target
mkdir -p "$work/corpus"
[[ ! -d tests/fuzz/corpus/$target ]] || cp "tests/fuzz/corpus/$target"/* "$work/corpus"

samples=examples/samples
case $target in
  manifests)
    cp "$samples"/* "$work/corpus"
    cat "$samples/cluster.yaml" <(echo ---) "$samples/prefill-decode.yaml" >"$work/corpus/demo"
    ;;
  scenarios) cp capi/go/testdata/every_field.json tests/compat/v1/scenario.json "$work/corpus" ;;
  calls) [[ -e $work/corpus/random ]] || head -c 800 /dev/urandom >"$work/corpus/random" ;;
esac

# Every key and word that a reader knows is a short string in its source.
grep -rhoE '"[A-Za-z][A-Za-z0-9./_-]{1,58}"' lib/scenario lib/wire lib/manifests | sort -u >"$work/words"
printf '"%s"\n' 9223372036854775807 2147483647 -1 1e99 '&a ' '*a' '<<: ' >>"$work/words"
flags=(-dict="$work/words" -max_len=8000)
[[ $target != calls ]] || flags=(-max_len=1500 -cross_over=0)

# With this much coverage, the entropic schedule would take nine tenths of the time.
GANGFIT_FUZZ=$target "$build/bin/gangfit_fuzz" "${flags[@]}" -max_total_time="$seconds" -timeout=20 \
  -rss_limit_mb=4096 -entropic=0 -artifact_prefix="$work/" -print_funcs=0 -print_final_stats=1 \
  "$work/corpus"
