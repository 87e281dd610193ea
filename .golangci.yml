version: "2"
run:
  build-tags: [bench, container, corpus, cpython, dist, mutants, soak]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Who may import whom. Each rule allows the project's packages that it lists, and no others.
    depguard:
      rules:
        # The file primitives stand alone, so that every package can use them.
        files:
          list-mode: lax
          files: ['${base-path}/watch/files/**', '!$test']
          deny: &project
            - {pkg: github.com/legate-ci/legate, desc: 'see "Layout" in docs/development.md'}
        # The watch does not know what a leg is.
        watch:
          list-mode: lax
          files: ['${base-path}/watch/**', '!$test']
          allow:
            - github.com/legate-ci/legate/watch
          deny: *project
        # The rewrite starts no parser: it is handed a function that does.
        rewrite:
          list-mode: lax
          files: ['${base-path}/rewrite/**', '!$test']
          allow:
            - github.com/legate-ci/legate/rewrite
            - github.com/legate-ci/legate/watch/files
          deny: *project
        # The chokepoint knows neither manifests nor reports.
        legs:
          list-mode: lax
          files: ['${base-path}/legs/**', '!$test']
          allow:
            - github.com/legate-ci/legate/legs
            - github.com/legate-ci/legate/watch
          deny: *project
        # Reports know nothing of a run but the order of the fences.
        reports:
          list-mode: lax
          files: ['${base-path}/reports/**', '!$test']
          allow:
            - github.com/legate-ci/legate/legs$
            - github.com/legate-ci/legate/reports
            - github.com/legate-ci/legate/watch/files
          deny: *project
        # Only the registry names a fence. All else goes by the interface and its traits.
        fences:
          list-mode: lax
          files: ['${base-path}/legs/**', '!${base-path}/legs/internal/fence/**', '!$test']
          allow: [github.com/legate-ci/legate/legs/internal/fence/registry]
          deny:
            - {pkg: github.com/legate-ci/legate/legs/internal/fence/, desc: ask the registry for a fence}
        # The judge is pure: it is told what was observed, and looks at nothing itself.
        judge:
          list-mode: lax
          files: ['${base-path}/gate/internal/judge/**', '!$test']
          deny:
            - {pkg: os$, desc: the judge reads no file}
            - {pkg: github.com/legate-ci/legate/gate/internal/workspace, desc: the judge runs nothing}
        # The engine's parts do not call back into it.
        engine:
          list-mode: lax
          files:
            - '${base-path}/gate/internal/**'
            - '!${base-path}/gate/internal/{doctor,draft,engine,try}/**'
            - '!$test'
          deny:
            - {pkg: github.com/legate-ci/legate/gate/internal/engine, desc: only the commands use the engine}
        # The YAML library is archived upstream, so it stays where it can be replaced.
        yaml:
          list-mode: lax
          files: ['$all', '!${base-path}/gate/internal/manifest/**', '!${base-path}/reports/**', '!$test']
          deny:
            - {pkg: gopkg.in/yaml.v3, desc: only the manifest and the reports are YAML}
formatters:
  enable: [gofmt]
