<?xml version="1.0" encoding="UTF-8"?>
<!-- legate report -->
<testsuites name="legate" tests="4" failures="0" errors="1" time="1.240">
  <testsuite name="bin/collect.py" tests="4" failures="0" errors="1" skipped="0" time="1.240">
    <testcase name="names its own destination" classname="bin/collect.py" time="0.028">
      <system-out>~ modified: /srv/data/snapshot.json
- deleted: /srv/backups/2025 (412 entries)
&gt; command: systemctl (2 times)
&gt; request: POST https://hooks.example.com/**
! blocked signal: TERM 812 (nginx)
! blocked write: /etc/app.conf</system-out>
    </testcase>
    <testcase name="writes a snapshot" classname="bin/collect.py" time="0.033">
      <system-out>+ created: /srv/out/0
+ created: /srv/out/1
+ created: /srv/out/2
+ created: /srv/out/3
+ created: /srv/out/4
+ created: /srv/out/5
+ created: /srv/out/6
+ created: /srv/out/7
+ created: /srv/out/8
+ created: /srv/out/9
+ created: /srv/out/10
+ created: /srv/out/11
&gt; command: mail
... the list was cut: 3 more effects are in no report</system-out>
    </testcase>
    <testcase name="the copy behaves as the original" classname="bin/collect.py" time="0.039">
      <error type="incomplete" message="it failed after a difference">--- ERROR the copy behaves as the original (legate.yaml:19)
    argv: python3 bin/collect.py --dry-run
    ended: exit 1
    error: it failed after a difference
    ~ modified: /var/log/app.log
    unlike the host: /srv/backups/a: the write parted it from its hard links
    appended to /var/log/app.log:
      | the two copies differ</error>
    </testcase>
    <testcase name="never pins" classname="bin/collect.py" time="0.000"/>
  </testsuite>
</testsuites>
