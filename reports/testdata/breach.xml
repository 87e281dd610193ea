<?xml version="1.0" encoding="UTF-8"?>
<!-- legate report -->
<testsuites name="legate" tests="4" failures="0" errors="1" time="1.240">
  <testsuite name="bin/collect.py" tests="4" failures="0" errors="1" skipped="2" time="1.240">
    <testcase name="names its own destination" classname="bin/collect.py" time="0.028"/>
    <testcase name="writes a snapshot" classname="bin/collect.py" time="0.033">
      <error type="refused" message="breach (restored): the leg modified a protected file">--- REFUSED breach (restored)
    what: the leg modified a protected file
    leg: writes a snapshot
    at: legate.yaml:13
    argv: python3 /tmp/legate-1/collect.py
    path: /srv/data/snapshot.json
    rule: no leg may write a protected path
    live data: was changed, and has been put back; its ctime has moved
    displaced: /home/ci/.local/state/legate/displaced/1
    way out: add the constant that holds this path to rewrite

--- REFUSED writes a snapshot (legate.yaml:13)
    argv: python3 /tmp/legate-1/collect.py
    ended: exit 0</error>
    </testcase>
    <testcase name="the copy behaves as the original" classname="bin/collect.py" time="0.000"><skipped message="did not run"/></testcase>
    <testcase name="never pins" classname="bin/collect.py" time="0.000"><skipped message="did not run"/></testcase>
  </testsuite>
</testsuites>
