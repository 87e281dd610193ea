"""Run a `go test -json` command, and show its failures, its skips and the totals.

Plain `go test` hides a skip, and `go test -v` buries it.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable


def tally(events: Iterable[str]) -> Counter[str]:
    """Print what matters in a stream of test events, and count the tests by result."""
    output: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    results: Counter[str] = Counter()
    skips: list[str] = []
    for line in events:
        try:
            event = json.loads(line)
        except ValueError:
            print(line, end="")
            continue
        action, package, test = event.get("Action"), event.get("Package", ""), event.get("Test", "")
        if action == "build-output":
            print(event["Output"], end="")
        elif action == "output" and not event["Output"].startswith("=== "):
            output[package, test].append(event["Output"])
        elif action in ("pass", "fail", "skip") and test:
            results[action] += 1
            said = output.pop((package, test), [])
            if action == "fail":
                print("".join(said[-1:] + said[:-1]), end="")
            elif action == "skip":
                why = said[-2].strip() if len(said) > 1 else "no reason given"
                skips.append(f"SKIP {package} {test}: {why}")
        elif action == "pass":
            print(output.pop((package, ""))[-1], end="", flush=True)
        elif action == "fail":
            # A test that panicked or timed out has output, but no result.
            for key in [key for key in output if key[0] == package]:
                print("".join(output.pop(key)), end="", flush=True)
    for skip in skips:
        print(skip)
    return results


def main() -> int:
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, encoding="utf-8", errors="replace") as go:
        assert go.stdout is not None
        results = tally(go.stdout)
    print(f"tests: {results['pass']} passed, {results['fail']} failed, {results['skip']} skipped")
    return 1 if go.returncode != 0 or results["pass"] == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
