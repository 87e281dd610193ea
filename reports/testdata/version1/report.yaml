# legate report
version: 1
verdict: fail
complete: true
fence: landlock
fence_why: "shadow: this container forbids user namespaces"
fence_notes: ["the network and daemons' sockets are not held"]
manifest: {path: legate.yaml, sha256: 05b3abf2579a5eb66403cd78be557fd860633a1fe2103c7642030defe32c657f}
subject:
  path: bin/collect.py
  fingerprint: "legate-fp:v1:a9491f4c1bf7b0cffbadcba2db8f028e4b3f2867cb59e1f3a0bc1968f3c51242"
  files:
    - {path: collect.py, size: 812, sha256: 81824c90f8a5276bc87ecd88f9a5903277a636589a38f6bbc34a2b991fb2a095, executable: true}
    - {path: "_lib.py", size: 90, sha256: 76b5a357391276b282a516f54f48ef3c207f46d8192dc58c208d5183d38415f8}
inputs:
  - {kind: golden, path: want.txt, sha256: 8656aa55d393b032b7f05fd40daac127c4862315017072b231d726ccf0d686e6}
  - {kind: seed, path: seed.json, sha256: 19b25856e1c150ca834cffc8b59b23adbd0ec0389e58eb22b3b64768098d002b}
  - {kind: data, path: bin/conf, sha256: 0c326c4f02797b088fc566e64fbfe2162390f52f2fec1483ec3a413a7f11c910}
trust: passed
dry_run_flags: ["--dry-run"]
refuse_flags: ["--pin"]
allow_flags: []
environment:
  legate: "1.0.0"
  os: linux
  arch: amd64
  interpreter: /ci/app/.venv/bin/python3
  interpreter_version: "3.11.2"
  inherited: [HOME, PATH]
  dir: /ci/app/ops
sandbox: /tmp/legate-1
rewrites:
  - {file: collect.py, line: 14, name: SNAPSHOT_PATH}
subject_reached: true
constants:
  - name: SNAPSHOT_PATH
    live: /srv/data/snapshot.json
    evaluated: true
    declared: true
    touched: true
duration_ms: 1240
refusals: []
warnings:
  - "no leg touched the destination of CACHE_DIR, so its redirect is unproven"
protected_existing: 1
protected:
  - path: /srv/data/snapshot.json
    exists: true
    watch: hashed around every leg
    before: {size: 14039, sha256: 247610f4dedd4ab7247d07dbda19c81ca9817f85820742cad49d407ffae9e4ed, mtime_ns: 1790000000123456789, ctime_ns: 1790000000123456789}
    after: {size: 14039, sha256: 247610f4dedd4ab7247d07dbda19c81ca9817f85820742cad49d407ffae9e4ed, mtime_ns: 1790000000123456789, ctime_ns: 1790000000123456789}
    changed: false
  - path: /ci/app/held
    exists: false
    changed: false
legs:
  - name: names its own destination
    line: 8
    kind: run
    route: original
    status: passed
    argv: [python3, bin/collect.py, "--dry-run"]
    exit: 0
    duration_ms: 28
    watched: true
    checks_passed: 2
    failures: []
    writes: []
    stdout_size: 3
    stdout_sha256: 98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4
    stderr_sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
  - name: writes a snapshot
    line: 13
    kind: run
    route: copy
    status: failed
    argv: [python3, /tmp/legate-1/collect.py]
    exit: 1
    duration_ms: 33
    watched: true
    killed: 1
    checks_failed: 2
    failures:
      - check: exit
        expected: "0"
        actual: "1"
      - check: file snapshot.json json
        message: schema differs
        diff: " {\n-  \"schema\": 3\n+  \"schema\": 2\n }\n"
        line: 17
    writes: []
    stdout_size: 3
    stdout_sha256: 98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4
    stderr_size: 96
    stderr_sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
    stderr: |
      Traceback (most recent call last):
        File "collect.py", line 40
      PermissionError: '/var/log/app'
    hints:
      - "landlock denies writes outside the sandbox; list the folder under writable"
    rerun: "legate run --only 'writes a snapshot'"
  - name: the copy behaves as the original
    line: 19
    kind: compare
    route: both
    status: passed
    argv: [python3, bin/collect.py, "--dry-run"]
    exit: 0
    duration_ms: 39
    watched: true
    checks_passed: 2
    failures: []
    writes: []
    diff_keys: []
    stdout_size: 3
    stdout_sha256: 98ea6e4f216f2fb4b69fff9b3a44842c38686ca685f3f55dc48c5d3fb1107be4
    stderr_sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
  - name: never pins
    line: 21
    kind: run
    route: refused
    status: passed
    argv: [collect.py, "--pin"]
    duration_ms: 0
    checks_passed: 1
    failures: []
counts: {passed: 3, failed: 1, refused: 0, incomplete: 0, skipped: 0}
