name: legate
description: Build legate from this action's own source, and run a gate.

inputs:
  file:
    description: The manifest or its folder, or DIR/... for all those below a folder. Several go one to a line.
    default: .
  fence:
    description: auto, shadow, seccomp, landlock or none. Empty leaves it to the manifest.
    default: ""
  report-dir:
    description: Where the reports go.
    default: legate-report
  args:
    description: More arguments for `legate run`, one to a line, such as --shard=1/3. No shell reads them.
    default: ""
  run:
    description: With false, only put legate on PATH, as for `legate merge`.
    default: "true"
  allow-user-namespaces:
    description: Lift Ubuntu's restriction on user namespaces, which the shadow fence needs. Done on GitHub's own runners only.
    default: "true"
  disposable:
    description: Pass --disposable, for a job in a container, where the fence is seccomp. Done on GitHub's own runners only, which are thrown away.
    default: "true"

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v7
      with:
        go-version: "1.26"
        cache: false

    - name: Build legate
      shell: bash
      env:
        VERSION: ${{ github.action_ref }}
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        # An action that is used by its path has no ref, but is in a checkout.
        VERSION=${VERSION:-$(git describe --tags --always 2>/dev/null || echo devel)}
        # As a submodule it may lie below a go.work that does not list it.
        GOWORK=off CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "-X main.version=$VERSION" -o "$RUNNER_TEMP/legate-bin/legate" ./cmd/legate
        echo "$RUNNER_TEMP/legate-bin" >>"$GITHUB_PATH"

    - name: Allow user namespaces
      if: inputs.allow-user-namespaces == 'true' && runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        if [[ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]]; then
          sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 ||
            echo "::warning::User namespaces are still restricted, so the shadow fence may not work."
        fi

    - name: Run the gate
      if: inputs.run != 'false'
      shell: bash
      env:
        INPUT_FILE: ${{ inputs.file }}
        INPUT_FENCE: ${{ inputs.fence }}
        INPUT_REPORT_DIR: ${{ inputs.report-dir }}
        INPUT_DISPOSABLE: ${{ inputs.disposable == 'true' && runner.environment == 'github-hosted' }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        args=(--report-dir="$INPUT_REPORT_DIR")
        while IFS= read -r file; do
          if [[ -n $file ]]; then args+=(--file="$file"); fi
        done <<<"$INPUT_FILE"
        if ((${#args[@]} == 1)); then args+=(--file=); fi # legate says that an empty input is a mistake
        if [[ -n $INPUT_FENCE ]]; then args+=(--fence="$INPUT_FENCE"); fi
        if [[ $INPUT_DISPOSABLE == true ]]; then args+=(--disposable); fi
        while IFS= read -r arg; do
          if [[ -n $arg ]]; then args+=("$arg"); fi
        done <<<"$INPUT_ARGS"
        legate run "${args[@]}"
