name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The linters' findings depend on their version, so CI has the reference toolchain.
    container:
      image: debian:12
      options: --init --shm-size=1g
    timeout-minutes: 90
    steps:
      - name: Install what the checkout and make need
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git make
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: capi/go/kai/go.mod
          cache: false
      # Without micromamba, `make e2e` would compile its servers.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run
