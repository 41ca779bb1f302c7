#!/usr/bin/env bash
# Usage: setup.sh PURPOSE...   (build, go, lint, page, cache, clang, abi, packages, compare)
# Installs what those purposes lack with apt. Where there is no apt, lists it and fails.
set -euo pipefail

# A probe is a command, a pkg-config module or one of clang's runtimes.
# Of packages a|b, the first that apt knows is taken.
readonly needs='
build command c++           g++
build command cmake         cmake
build command ninja         ninja-build
build command pkg-config    pkg-config
build module  absl_statusor libabsl-dev
build module  benchmark     libbenchmark-dev
build module  catch2        libcatch2-dev|catch2
build module  eigen3        libeigen3-dev
build module  fmt           libfmt-dev
build module  nlohmann_json nlohmann-json3-dev
build module  re2           libre2-dev
build module  yaml-0.1      libyaml-dev
go    command go            golang-go
lint  command clang-format  clang-format
lint  command clang-tidy    clang-tidy
lint  command git           git
page  command chromium      chromium
page  command node          nodejs
page  command npm           npm
cache command ccache        ccache
clang command clang++       clang
clang runtime asan          libclang-rt-dev
abi   command abidiff       abigail-tools
packages command git        git
compare command valgrind    valgrind
'

present() {
  case $1 in
    command) command -v "$2" ;;
    module) pkg-config --exists "$2" ;;
    runtime) compgen -G "$(clang++ -print-runtime-dir)/libclang_rt.$2[-.]*" ;;
  esac >/dev/null 2>&1
}

first_known() {
  local package
  for package in ${1//|/ }; do
    [[ $(LC_ALL=C apt-cache policy "$package") == *Candidate:\ [0-9]* ]] && break
  done
  echo "$package"
}

missing=()
report=
while read -r purpose kind probe choices; do
  if [[ -n $purpose && " $* " == *" $purpose "* ]] && ! present "$kind" "$probe"; then
    missing+=("$choices")
    report+="  $probe (Debian: ${choices//|/ or })"$'\n'
  fi
done <<<"$needs"
((${#missing[@]})) || exit 0

printf 'gangfit needs these commands and libraries:\n%s' "$report" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
if ! present command apt-get || ! present command "${as_root[0]}"; then
  echo "Install them with your package manager, then run make again." >&2
  exit 1
fi

"${as_root[@]}" apt-get update -qq
packages=()
for choices in "${missing[@]}"; do packages+=("$(first_known "$choices")"); done
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${packages[@]}"
