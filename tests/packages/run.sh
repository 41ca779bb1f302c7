#!/usr/bin/env bash
# Usage, in the source root: run.sh ARCHIVE
# Gets gangfit in each way that a host can, outside the checkout, and places a gang with it.
set -euo pipefail
root=$PWD archive=$(realpath "$1")
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
export CCACHE_BASEDIR=$work GIT_ALLOW_PROTOCOL=file

# In a subshell of its own, since `||` would turn off `set -e` within a function.
quietly() {
  "$@" >"$work/log" 2>&1 &
  wait $! || { cat "$work/log" >&2; return 1; }
}

places() {
  local output
  output=$("$@")
  [[ $output == *placed*n2*n3* ]] || { echo "$* printed: $output" >&2; return 1; }
}

with_cmake() {
  quietly cmake -S host -B "$1" -G Ninja -DHOW="$1" -DFROM="$2"
  quietly cmake --build "$1" --parallel "${JOBS:-2}"
  for program in "$1"/host_*; do places "$program"; done
  echo "ok: $1"
}

with_prefix() {
  local prefix=$1
  places "$prefix/bin/gangfit" plan host/two.yaml
  bash "$root/tests/packages/check_links.sh" "$prefix/share/doc/gangfit"
  PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name gangfit.pc)")
  LD_LIBRARY_PATH=$(dirname "$PKG_CONFIG_PATH")
  export PKG_CONFIG_PATH LD_LIBRARY_PATH
  cd host
  cc host.c -o host_c $(pkg-config --cflags --libs gangfit)
  c++ -std=c++20 host.cc -o host_cpp $(pkg-config --cflags --libs gangfit-cpp)
  [[ $(readelf -d host_c) == *"[libgangfit.so.1]"* ]]
  places ./host_c
  places ./host_cpp
  echo "ok: the command, the manual and pkg-config, $2"
}

# The working tree as a repository with a tag.
mkdir "$work/source"
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$work/source"
cd "$work"
git -C source init --quiet --initial-branch=main
git -C source add .
git -C source -c user.name=test -c user.email=test@example.com commit --quiet -m "The release"
git -C source tag v1.0.0

mkdir host go
cp "$root"/tests/packages/{CMakeLists.txt,two.yaml} "$root"/tests/compat/v1/*.{c,cc} host
cp "$root/tests/compat/v1/go/main.go" go

install_from_source() (
  prefix=$work/installed
  cd source
  cmake -B build -DGANGFIT_BUILD_TESTS=OFF
  cmake --build build --parallel 2
  cmake --install build --prefix "$prefix"
  rm -rf build
)
quietly install_from_source
mv installed moved
(with_prefix "$work/moved" "installed and moved")
with_cmake find_package "$work/moved"
read -ra flags <<<"$(pkg-config --cflags absl_statusor)"
for header in moved/include/gangfit/*.h; do
  echo "#include <${header#moved/include/}>"
done | c++ -std=c++20 -fsyntax-only -Imoved/include "${flags[@]}" -x c++ -

mkdir unpacked
tar -xf "$archive" -C unpacked --strip-components=1
(with_prefix "$work/unpacked" "from the archive")
with_cmake find_package_c "$work/unpacked"

with_cmake add_subdirectory "$work/source"
with_cmake FetchContent "file://$work/source"

cd go
module=github.com/gangfit/gangfit
export GOMODCACHE=$work/modules GOPRIVATE=$module GOPROXY=off GOWORK=off
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$work/source.insteadOf GIT_CONFIG_VALUE_0=https://$module
quietly go mod init host
quietly go get "$module/capi/go@v1.0.0"
(
  export PKG_CONFIG_PATH LD_LIBRARY_PATH
  PKG_CONFIG_PATH=$(dirname "$(find "$work/moved" -name gangfit.pc)")
  LD_LIBRARY_PATH=$(dirname "$PKG_CONFIG_PATH")
  CXX=false go build -tags gangfit_installed
  [[ $(readelf -d host) == *"[libgangfit.so.1]"* ]]
  places ./host
)
echo "ok: Go, with an installed library and no C++ compiler"
places go run .
echo "ok: Go, from a git URL"
if [[ $(go list -f '{{context.ReleaseTags}}' runtime) == *go1.24* ]]; then
  go build -tags netgo,osusergo -ldflags '-linkmode external -extldflags "-static"'
  bash "$root/cmake/check-static.sh" host
  places ./host
  echo "ok: Go, static"
fi
go mod vendor
go clean -modcache
rm -rf "$work/source"
places go run -mod=vendor .
echo "ok: Go, vendored"
