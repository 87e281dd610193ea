# State, and the world around a script.
subject: bin/rotate.sh
strict: true
state:
  - /var/lib/app
  - {path: /var/log/app.log*, log: true, busy: true}
  - {path: /srv/backups, seed: test/backups, except: ["*.tmp"], watch: stamps}
user: ${APP_USER:-app}
env_file: [/etc/default/app, local.env]
env: {API: "https://api.example.com"}
limits: {memory: 512MiB, processes: 200, disk: 1.5 GB}
setup: touch -d '40 days ago' /srv/backups/old.tar
services:
  db: {run: "postgres -D $SANDBOX/pg", ready: "pg_isready -h $SANDBOX", timeout: 5, env: {PGTZ: UTC}, dir: $SANDBOX}
  web: {shell: cd www && serve, ready: test -S a && test -S b}
stubs:
  systemctl:
    - {args: "is-active *", stdout: "inactive\n", exit: 3}
    - {}
  mail: {args: -f $WILD $SANDBOX/*}
http:
  GET $API/v1/items*: [{status: 503, delay: 1.5}, {json: {z: [1.10, "<a>"], a: null}}]
  post  https://hooks.example.com/**:
  GET https://example.org/feed.xml: {real: true}
defaults:
  linger: 0
  limits: {processes: 50}
legs:
  - run: $SUBJECT
  - run: $SUBJECT /var/log/app.log
    linger: 5s
    user: 1001
    limits: {memory: 1g}
    stubs: {pg_dump: {exit: 1}, mail: {}}
    http:
      POST https://hooks.example.com/**: {file: test/reply.txt, headers: {Set-Cookie: [a=1, b=2]}}
      GET $API/v1/items/7: {body: seven}
    expect:
      calls: {pg_dump: {empty: false}}
      requests: {contains: GET $API/v1}
      inputs:
        mail: {contains: rotated}
        POST https://hooks.example.com/**: {json: {ok: true}}
      files:
        /srv/backups/*.tar: {count: 7}
        /srv/current: {link: $SANDBOX/2}
        /var/lib/app/index: {changed: true, exists: false}
