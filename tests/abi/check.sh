#!/usr/bin/env bash
# Usage, in the source root: check.sh LIBRARY [record]
# Fails unless the shared library and capi/gangfit.h still serve every program that was built against
# the recorded ABI. With `record`, it then records them as they are.
set -euo pipefail
library=$1
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
fail() { echo "$*" >&2; exit 1; }

exports=$(nm -D --defined-only "$library" | awk '{print $3}')
! grep -v '^gangfit_' <<<"$exports" || fail "$library exports more than gangfit_*"

# Records and constants cross in untyped arrays and integers, where libabigail cannot see them. And
# once it lets a struct grow, it overlooks other changes to it. So the header is compiled with a
# variable whose type shows each function, struct, field and constant.
describe() {
  local header=$1 code
  code=$(cc -E -P -x c "$header" | sed -E 's/; +([^ ])/;\n\1/g')
  {
    echo "#include \"$header\""
    sed -E 's/.*/__typeof__(&)* call_&;/' <<<"$exports"
    awk '/^typedef struct gangfit_.*\{/ { name = $3; print name "* struct_" name ";"; next }
         /^\}/ { name = "" }
         name && /;/ {
           field = $NF; sub(";", "", field)
           printf "__typeof__(((%s*)0)->%s)* type_%s_%s;\n", name, field, name, field
           printf "char past_%s_%s[offsetof(%s, %s) + 1];\n", name, field, name, field
         }' <<<"$code"
    grep -oE 'GANGFIT_\w+ =' <<<"$code" | sed -E 's/(\w+) =/char one_more_than_\1[\1 + 1];/'
  } | cc -std=c11 -g -fdebug-prefix-map="$PWD"=. -shared -fPIC -x c - -o "$work/header.so"
  record "$work/header.so" "$work/header.abi"
}

record() {
  abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-architecture \
    --type-id-style hash --out-file "$2" "$1"
}

# Additions are allowed.
keeps() {
  abidiff --no-added-syms --harmless --leaf-changes-only --suppressions "$here/growth.abignore" \
    "$here/$1" "$work/$1"
}

objcopy --strip-debug "$library" "$work/library.so"
record "$work/library.so" "$work/library.abi"
keeps library.abi || fail "$library breaks the recorded ABI"

# An edit of the header, and whether that keeps the ABI, so that this check cannot go blind.
while IFS='|' read -r expected edit; do
  sed -E "$edit" capi/gangfit.h >"$work/edited.h"
  ! cmp -s capi/gangfit.h "$work/edited.h" || fail "the edit $edit changes nothing"
  describe "$work/edited.h"
  keeps header.abi >/dev/null && verdict=keeps || verdict=breaks
  [[ $verdict == "$expected" ]] || fail "the edit $edit $verdict the ABI, unexpectedly"
done <<'EDITS'
keeps|s/^\} gangfit_node;/uint32_t more; &/
keeps|s/GANGFIT_STEP_DOUBT = 5/&, GANGFIT_STEP_MORE = 99/
breaks|s/^\} gangfit_range;/uint32_t more; &/
breaks|s/gangfit_range allocatable;/uint32_t more; &/
breaks|s/int32_t score;/float score;/
breaks|s/int32_t score;/float score; uint32_t more;/
breaks|s/gangfit_string a;/gangfit_string c;/
breaks|s/GANGFIT_ABORTED = 3/GANGFIT_ABORTED = 9/
breaks|s/uint64_t checkpoint\);/uint32_t checkpoint);/
EDITS

describe capi/gangfit.h
keeps header.abi || fail "capi/gangfit.h breaks the recorded ABI"
version=$(awk '$2 == "GANGFIT_ABI_VERSION" { print $3 }' capi/gangfit.h)
symbols() { grep -c '<elf-symbol ' "$1/header.abi"; }
(($(symbols "$work") == $(symbols "$here") || version > $(<"$here/version"))) ||
  fail "capi/gangfit.h has grown, so raise GANGFIT_ABI_VERSION"
if [[ ${2-} == record ]]; then
  cp "$work"/{library,header}.abi "$here"
  echo "$version" >"$here/version"
fi
echo "The C ABI holds."
