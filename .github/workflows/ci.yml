name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26"
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: pipx install ruff
      - name: Allow user namespaces, for the shadow fence
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # As root, so that the tests can run both as root and as an ordinary user.
      - run: sudo env "PATH=$PATH" .ci/run

  example:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Make the collector's live state
        run: |
          cp -R fixtures/collector/home "$RUNNER_TEMP/collector"
          echo "COLLECTOR_HOME=$RUNNER_TEMP/collector" >>"$GITHUB_ENV"
      - uses: ./.github/actions/legate
        with:
          file: fixtures/collector
          fence: shadow
      - run: legate verify legate-report -f fixtures/collector --fence shadow
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: legate-report
          path: legate-report
