name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mlugg/setup-zig@v2
        with:
          version: 0.15.2
      - name: Allow the user namespaces that the tests run in
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install what the build needs
        run: brew install pkgconf json-c libarchive libevent libidn2 libmaxminddb libmd libnghttp2 libyaml openssl@3
      - name: Build with Apple's make and bash
        run: /usr/bin/make -j3
      - run: build/picket doctor
      - name: Install what the tests need
        run: |
          brew install bash bats-core cmocka coreutils findutils gnu-sed grep util-linux fish jq node
          "$(brew --prefix)/bin/python3" -m pip install --break-system-packages jsonschema pyyaml
          echo "$(brew --prefix)/bin" >>"$GITHUB_PATH"
      - run: sudo tests/prepare-macos --throwaway
      - run: make test
