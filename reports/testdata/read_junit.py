"""Print, as JSON, the cases of each JUnit file given, after checking its totals."""

import json
import sys
from xml.etree import ElementTree


def result(case: ElementTree.Element) -> str:
    return next((part.tag for part in case if part.tag != "system-out"), "passed")


def cases(path: str) -> list[dict[str, str]]:
    root = ElementTree.parse(path).getroot()
    found = [
        {"Name": case.attrib["name"], "Result": result(case)}
        for case in root.iter("testcase")
    ]
    results = [case["Result"] for case in found]
    for holder in (root, root[0]):
        assert int(holder.attrib["tests"]) == len(found)
        assert int(holder.attrib["failures"]) == results.count("failure")
        assert int(holder.attrib["errors"]) == results.count("error")
    assert int(root[0].attrib["skipped"]) == results.count("skipped")
    return found


print(json.dumps([cases(path) for path in sys.argv[1:]]))
