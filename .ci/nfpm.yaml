# The Debian package. .ci/dist runs nfpm in a folder that holds one platform's files.
name: legate
arch: ${ARCH}
version: ${VERSION}
section: admin
priority: optional
maintainer: The legate project
description: |-
  run an operations script for real, without touching its live state
  legate gates a script before it is deployed. It runs a copy whose paths point
  into a sandbox, fences the live files off, and proves that they did not change.
contents:
  - {src: bin/legate, dst: /usr/bin/legate}
  - {src: share/man/man1/legate.1.gz, dst: /usr/share/man/man1/legate.1.gz}
  - {src: share/bash-completion/completions/legate, dst: /usr/share/bash-completion/completions/legate}
  - {src: share/zsh/site-functions/_legate, dst: /usr/share/zsh/vendor-completions/_legate}
  - {src: share/fish/vendor_completions.d/legate.fish, dst: /usr/share/fish/vendor_completions.d/legate.fish}
  - {src: share/doc/legate, dst: /usr/share/doc/legate, type: tree}
