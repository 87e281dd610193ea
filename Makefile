# Everything built or fetched goes to .build/, and release files to dist/.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX ?= /usr/local
FUZZTIME ?= 10s

TOOLS := .build/tools
GOLANGCI_LINT := $(TOOLS)/golangci-lint@v2.15.0/golangci-lint
ACTIONLINT := $(TOOLS)/actionlint@v1.7.12/actionlint
APIDIFF := $(TOOLS)/apidiff@v0.0.0-20261121134650-e1094eeca1b5/apidiff
NFPM := $(TOOLS)/nfpm@v2.48.0/nfpm

BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION)'
LONG_TEST := go test -v -timeout 0 -count=1

.PHONY: build install demo test lint dist test-dist test-container test-kernels test-cpython corpus bench soak sweep mutants fuzz clean

build:
	$(BUILD) -o .build/legate ./cmd/legate

# The binary, the man page and the completions. For one user: make install PREFIX=$HOME/.local
install: build
	.ci/stage .build/legate "$(DESTDIR)$(PREFIX)"
	install -m 755 .build/legate "$(DESTDIR)$(PREFIX)/bin/legate"

demo: build
	@.ci/demo .build/legate

# RACE=1 adds the race detector, which needs a C compiler.
test:
	@python3 .ci/tally.py go test -json -count=1 -timeout 60m $(if $(filter 1,$(RACE)),-race) ./...

lint: $(GOLANGCI_LINT) $(ACTIONLINT) $(APIDIFF)
	@.ci/lint $^

dist: build $(NFPM)
	@BUILD="$(BUILD)" .ci/dist "$(VERSION)" $(NFPM)

test-dist:
	$(LONG_TEST) -tags dist -run '^TestDist' ./cmd/legate

test-container:
	CGO_ENABLED=0 $(LONG_TEST) -tags container -run '^TestContainer' ./cmd/legate

test-kernels:
	@.ci/kernels

# Needs Debian's libpython3-testsuite.
test-cpython:
	$(LONG_TEST) -tags cpython -run '^TestCPython' ./cmd/legate

corpus:
	$(LONG_TEST) -tags corpus -run '^TestCorpus' ./rewrite

bench: build
	LEGATE_TEST_BINARY="$(CURDIR)/.build/legate" $(LONG_TEST) -tags bench -run '^TestBench/$(ROW)' ./cmd/legate

soak:
	$(LONG_TEST) -tags soak -run '^TestSoak' ./cmd/legate

sweep:
	$(LONG_TEST) -tags soak -run '^TestSweep' ./cmd/legate

mutants:
	$(LONG_TEST) -tags mutants -run '^TestMutants' ./cmd/legate

# Every fuzz target, for FUZZTIME each.
fuzz:
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' cmd gate legs reports rewrite watch); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' $$file); do \
			echo "== $$target in $$file"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) ./$$(dirname $$file); \
		done; \
	done

clean:
	rm -rf .build dist

# A tool's folder ends in its version, so a new pin fetches it again.
$(GOLANGCI_LINT): PACKAGE := github.com/golangci/golangci-lint/v2/cmd
$(ACTIONLINT): PACKAGE := github.com/rhysd/actionlint/cmd
$(APIDIFF): PACKAGE := golang.org/x/exp/cmd
$(NFPM): PACKAGE := github.com/goreleaser/nfpm/v2/cmd
$(GOLANGCI_LINT) $(ACTIONLINT) $(APIDIFF) $(NFPM):
	GOBIN="$(CURDIR)/$(@D)" go install $(PACKAGE)/$(notdir $(@D))
