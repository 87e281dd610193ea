# Every key but those of world.yaml, once.
version: 1
x-quiet: &quiet
  stderr: {empty: true}
subject:
  path: bin/collect.py
  root: .
  include: ["_*.py", "lib/**"]
  data: ["conf/**"]
  module: collect
  interpreter: python3 -u
  language: python
rewrite:
  SNAPSHOT_PATH: ${APP_HOME}/data/snapshot.json
  CACHE_DIR: {live: "${APP_HOME}/cache", seed: live, busy: yes}
  REGIONS:
    live: ~/régions du nord.csv
    seed: seeds/regions.csv
protect:
  - ${APP_HOME}/data/held
  - ${LIVE_SNAPSHOT_PATH}.*
  - {path: "${APP_HOME}/archive", except: ["*.log"], watch: stamps}
dry_run_flags: [--dry-run, -n]
refuse_flags: [--force]
allow_flags: []
fence: shadow
writable: [build]
sockets: [run/db.sock]
stubs:
  systemctl: {exit: 3, stdout: inactive, stderr: ""}
  rsync:
env:
  APP_HOME: ${APP_HOME}
  SCRATCH: $SANDBOX/scratch
pass_env: [AWS_PROFILE]
secrets: [API_TOKEN]
scrub: {keys: [generated_at], patterns: ['\d+ms']}
defaults:
  timeout: 30
  env: {LEVEL: info}
legs:
  - name: writes a snapshot
    run: [python3, $SUBJECT, --retries, 010, --force-colour, yes]
    env: {LEVEL: debug}
    dir: $SCRATCH
    stdin: "$$5 for $LEVEL\n"
    timeout: 1m30s
    tags: [smoke]
    network: off
    isolated: true
    expect:
      <<: *quiet
      exit: [0, 2]
      stdout:
        contains: $SNAPSHOT_PATH
        not_contains: [Traceback, 1.10]
        matches: '^wrote \d+'
      files:
        $SNAPSHOT_PATH: {json: {schema: 3, id: 9007199254740993}, mode: 0644}
        $CACHE_DIR/*.tmp: {exists: false}
      calls:
        systemctl: {equals: "reload app\n"}
      writes: []
  - shell: |
      python3 "$SUBJECT"
      test -s "$SNAPSHOT_PATH"
  - import: true
  - compare: python3 $SUBJECT --dry-run
    expect:
      stdout: {golden: golden/dry.txt}
  - run: python3 $SUBJECT --pin
    expect: {refused: refused_flag}
