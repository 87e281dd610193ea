"""Finds what to redirect in Python source, and proves that the result compiles. Runs none of it.

Every gate starts this program, so it imports only what is built into the interpreter.
"""

from __future__ import annotations

import _ast as ast
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

BOM = b"\xef\xbb\xbf"
SHIM = "\0"  # stands for the expression that finds the shim, which differs between sandboxes
CLOSE, AFTER, OPEN = range(3)  # the order of insertions at one offset

# Text in these fields is no value that a script could write to, or may not hold a call.
INERT_FIELDS = ("annotation", "returns", "pattern", "format_spec")
# Nodes that bind a name to something other than one computed value.
REFUSED = {
    "For": "a loop",
    "AsyncFor": "a loop",
    "comprehension": "a comprehension",
    "withitem": "a with statement",
    "ExceptHandler": "an except clause",
    "FunctionDef": "a def",
    "AsyncFunctionDef": "a def",
    "ClassDef": "a class statement",
    "match_case": "a case pattern",
}


def kind(node: Any) -> str:
    return type(node).__name__


def children(node: Any, skip: Sequence[str] = ()) -> list[Any]:
    found = []
    for field in node._fields:
        value = None if field in skip else getattr(node, field, None)
        found += [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, ast.AST)]
    return found


def walk(node: Any) -> list[Any]:
    nodes = [node]
    for each in nodes:
        nodes += children(each)
    return nodes


def text_of(node: Any) -> str | bytes | None:
    node = node.value if kind(node) == "Index" else node  # Python 3.8
    return node.value if kind(node) == "Constant" and isinstance(node.value, (str, bytes)) else None


def name_of(node: Any) -> Any:
    """The constant that X, owner.X, globals()["X"] or owner.__dict__["X"] stands for."""
    if kind(node) == "Subscript" and name_of(getattr(node.value, "func", node.value)) in (
        "globals",
        "vars",
        "__dict__",
    ):
        return text_of(node.slice)
    return getattr(node, "id", None) or getattr(node, "attr", None)


def dotted(node: Any) -> str | None:
    """The source of a target that can be evaluated again without side effects."""
    if kind(node) == "Attribute":
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return getattr(node, "id", None)


def unpacked(target: Any) -> list[Any]:
    if kind(target) in ("Tuple", "List"):
        return [leaf for element in target.elts for leaf in unpacked(element)]
    return [target]


def names_in(node: Any) -> set[Any]:
    return {name_of(each) for each in walk(node) if dotted(each) != "os.path"}


def handovers(node: Any) -> list[tuple[Any, Any]]:
    """The values that a node passes on, each with the name that it may be read back by."""
    if kind(node) == "Assign":
        return [(name_of(leaf), node.value) for target in node.targets for leaf in unpacked(target)]
    if kind(node) in ("AnnAssign", "NamedExpr") and node.value:
        return [(name_of(node.target), node.value)]
    if kind(node) == "arguments":
        pairs = [*zip(reversed(node.posonlyargs + node.args), reversed(node.defaults))]
        return [(arg.arg, value) for arg, value in [*pairs, *zip(node.kwonlyargs, node.kw_defaults)] if value]
    if kind(node) != "Call":
        return []
    keywords = {keyword.arg: keyword.value for keyword in node.keywords}
    if "default" not in keywords:
        return list(keywords.items())
    options = map(text_of, [*node.args, keywords.get("dest", node)])  # of argparse, optparse or click
    return [(text.lstrip("-").replace("-", "_"), keywords["default"]) for text in options if isinstance(text, str)]


def clean(path: bytes) -> bytes:
    parts: list[bytes] = []
    for part in path.split(b"/"):
        if part == b"..":
            del parts[-1:]
        elif part not in (b"", b"."):
            parts.append(part)
    return b"/" + b"/".join(parts)


class Scan:
    """The sites, problems and insertions of one file."""

    def __init__(self, source: bytes, targets: Sequence[tuple[bytes, Sequence[bytes]]], modules: set[str]) -> None:
        self.source, self.modules = source, modules
        self.targets = {name.decode(): index for index, (name, _) in enumerate(targets)}
        self.lives = [(live, index) for index, (_, lives) in enumerate(targets) for live in lives]
        self.lives.sort(key=lambda entry: -len(entry[0]))
        self.sites: list[dict[str, int]] = []
        self.problems: list[dict[str, Any]] = []
        self.names: set[str] = set()
        self.insertions: list[tuple[int, int, str]] = []
        self.wrapped: set[tuple[int, int]] = set()
        self.in_fstring = False
        self.tree: Any = None
        self.passed: dict[Any, list[Any]] = {}  # the values that each name may be given

        self.starts = [len(BOM) if source.startswith(BOM) else 0]
        self.lines = source[self.starts[0] :].splitlines(True)
        for line in self.lines:
            self.starts.append(self.starts[-1] + len(line))

    def offset(self, line: int, column: int) -> int:
        """Turns a column, which counts bytes of UTF-8, into an offset in the file's own encoding."""
        text = self.lines[line - 1]
        if not text.isascii() and b"coding" in b"".join(self.lines[:2]):
            import tokenize

            encoding = tokenize.detect_encoding(iter(self.lines).__next__)[0]
            if encoding != "utf-8":
                column = len(text.decode(encoding).encode()[:column].decode().encode(encoding))
        return self.starts[line - 1] + column

    def visit(self, tree: Any) -> None:
        self.tree, stack = tree, [(tree, False)]
        while stack:
            node, self.in_fstring = stack.pop()
            self.bindings(node)
            inner = children(node, INERT_FIELDS)
            if kind(node) in ("JoinedStr", "TemplateStr"):
                if kind(node) == "JoinedStr" and inner and isinstance(head := text_of(inner[0]), str):
                    self.literal(node, head if len(inner) == 1 else head.rpartition("/")[0])
                stack += [(part, True) for part in inner if kind(part) != "Constant"]
            elif kind(node) == "Constant":
                self.literal(node, text_of(node))
            elif kind(node) != "Expr" or kind(node.value) != "Constant":  # not a docstring
                stack += [(child, self.in_fstring) for child in reversed(inner)]

    def literal(self, node: Any, text: str | bytes | None) -> None:
        value = text.encode("utf-8", "replace") if isinstance(text, str) else text
        if value and value.startswith(b"/") and b"\n" not in value and b"\0" not in value:
            for live, index in self.lives:
                if (clean(value) + b"/").startswith(live + b"/"):
                    return self.wrap(node, list(self.targets)[index], "l", node.lineno)

    def bindings(self, node: Any) -> None:
        if kind(node) == "Assign":
            for target in node.targets:
                self.assign(node, target, node.value)
        elif kind(node) in ("AnnAssign", "NamedExpr") and node.value:
            self.assign(node, node.target, node.value)
        elif kind(node) == "AugAssign":
            self.amend(node, name_of(node.target), dotted(node.target), "r")
        elif kind(node) == "Call" and dotted(node.func) == "setattr" and len(node.args) == 3:
            self.bind(text_of(node.args[1]), node.args[2], node.lineno)
        elif kind(node) in ("Import", "ImportFrom"):
            for alias in node.names:
                self.imported(node, alias)
        elif kind(node) in REFUSED:
            target = getattr(node, "target", None) or getattr(node, "optional_vars", None)
            places = walk(node.pattern) if kind(node) == "match_case" else unpacked(target) if target else [node]
            for place in places:
                place = place.value if kind(place) == "Starred" else place
                name = getattr(place, "name", None) or getattr(place, "rest", None)
                if name or target:
                    self.refuse(name or name_of(place), place.lineno, f"is bound by {REFUSED[kind(node)]}")

    def assign(self, statement: Any, target: Any, value: Any) -> None:
        if kind(target) not in ("Tuple", "List"):
            self.bind(name_of(target), value, target.lineno)
        elif (
            kind(value) in ("Tuple", "List")
            and len(value.elts) == len(target.elts)
            and "Starred" not in map(kind, value.elts + target.elts)
        ):
            for pair in zip(target.elts, value.elts):
                self.assign(statement, *pair)
        else:
            for leaf in unpacked(target):
                if kind(leaf) == "Starred":
                    self.refuse(name_of(leaf.value), leaf.lineno, "collects a list by star-unpacking")
                else:
                    self.amend(statement, name_of(leaf), dotted(leaf), self.binding_kind(name_of(leaf), value))

    def imported(self, node: Any, alias: Any) -> None:
        name = alias.asname or alias.name
        if kind(node) == "Import":
            self.refuse(name, node.lineno, "is bound to a module")
        elif (node.module or "").rpartition(".")[2] not in self.modules:
            way_out = "add that module to subject.include, so that its own uses are redirected too"
            self.refuse(name, node.lineno, f"comes from {node.module or 'the package'}, which is not captured", way_out)
        elif name != alias.name:
            self.amend(node, name, name, "r")

    def binding_kind(self, name: str, value: Any) -> str:
        """A value that may have come from the constant itself must not vouch for it."""
        if name not in self.targets:
            return "b"
        if not self.passed:
            for node in walk(self.tree):
                for to, given in handovers(node):
                    self.passed.setdefault(to, []).append(given)
        seen, values = {None}, [value]
        for each in values:
            fresh = names_in(each) - seen
            if name in fresh:
                return "r"
            seen |= fresh
            values += [given for source in fresh for given in self.passed.get(source, ())]
        return "b"

    def bind(self, name: Any, value: Any, line: int) -> None:
        if self.wanted(name):
            self.wrap(value, name, self.binding_kind(name, value), line)

    def wanted(self, name: Any) -> bool:
        if isinstance(name, str):
            self.names.add(name)
        return name in self.targets

    def wrap(self, node: Any, name: str, how: str, line: int) -> None:
        """Passes an expression through the shim."""
        if self.in_fstring and sys.version_info < (3, 12):
            return self.refuse(name, line, "is assigned, or its path is quoted, inside the braces of an f-string")
        if (id(node), self.targets[name]) not in self.wrapped:
            self.wrapped.add((id(node), self.targets[name]))
            self.insertions.append((self.offset(node.lineno, node.col_offset), OPEN, self.site(name, how, line) + "("))
            self.insertions.append((self.offset(node.end_lineno, node.end_col_offset), CLOSE, "))"))

    def amend(self, statement: Any, name: Any, target: str | None, how: str) -> None:
        """Passes a target through the shim after a statement that has no expression for it alone."""
        if not self.wanted(name):
            return
        if not target or not target.isascii():
            return self.refuse(name, statement.lineno, "is updated on an object that cannot be named a second time")
        end = self.offset(statement.end_lineno, statement.end_col_offset)
        self.insertions.append((end, AFTER, f"; {target} = {self.site(name, how, statement.lineno)}{target})"))

    def site(self, name: str, how: str, line: int) -> str:
        self.sites.append({"Target": self.targets[name], "Line": line, "Kind": ord(how)})
        return f'{SHIM}.redirect("{how}", {self.targets[name]}, '

    def refuse(self, name: Any, line: int, what: str, way_out: str = "") -> None:
        if name in self.targets:
            way_out = (
                way_out or f"give it its path in a plain `{name} = ...`, or rewrite the constant that it comes from"
            )
            self.problem("unrewritable", line, name, f"{name} {what}; {way_out}")

    def problem(self, reason: str, line: int, name: str, message: str) -> None:
        self.problems.append({"Reason": reason, "Line": line, "Name": name, "Message": message})

    def may_have_sites(self) -> bool:
        """Is false only for a file that names no constant, and starts no string with a slash or an escape."""
        signs = [b'"/', b"'/", b'"\\', b"'\\", *(name.encode() for name in self.targets)]
        return not self.source.isascii() or any(sign in self.source for sign in signs)

    def run(self, shim: bytes, thorough: bool) -> dict[str, Any]:
        failures = (SyntaxError, ValueError, RecursionError, MemoryError)
        try:
            if self.targets and (thorough or self.may_have_sites()):
                self.visit(compile(self.source, "<subject>", "exec", ast.PyCF_ONLY_AST, True))
            self.insertions.sort(key=lambda insertion: insertion[:2])
            pieces, done = [], 0
            for offset, _, text in self.insertions:
                pieces += [self.source[done:offset], text.encode().replace(SHIM.encode(), shim)]
                done = offset
            compile(b"".join(pieces) + self.source[done:], "<subject>", "exec", 0, True)
        except failures as rewritten:
            try:
                compile(self.source, "<subject>", "exec", 0, True)
                message = (
                    f"would not compile once rewritten ({rewritten}); assign the constant in a statement of its own"
                )
                self.problem("unrewritable", getattr(rewritten, "lineno", 0) or 0, "", message)
            except failures as error:
                version = "Python {}.{}".format(*sys.version_info)
                message = (
                    f"{getattr(error, 'msg', error)}; fix it, or set subject.interpreter if it is not for {version}"
                )
                self.problems = []
                self.problem("syntax_error", getattr(error, "lineno", 0) or 0, "", message)
        return {
            "Sites": self.sites,
            "Problems": sorted(self.problems, key=lambda problem: int(problem["Line"])),
            "Names": sorted(self.names),
            "Insertions": [{"Offset": offset, "Text": text} for offset, _, text in self.insertions],
        }


def to_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{to_json(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(to_json, value)) + "]"
    if isinstance(value, str):
        return '"' + "".join(f"\\u{ord(c):04x}" if c < " " or c in '"\\' else c for c in value) + '"'
    return str(value)


def main(sources: Sequence[tuple[bytes, bytes]], targets: Sequence[tuple[bytes, Sequence[bytes]]], shim: bytes) -> None:
    modules = set()  # the last part of each name that a captured file may be imported by
    for name, _ in sources:
        *folders, file = name.decode(errors="replace").split("/")
        modules |= {"", *folders[-1:]} if file == "__init__.py" else {file.partition(".")[0]}
    answers = [Scan(source, targets, modules).run(shim, False) for _, source in sources]
    if len({site["Target"] for answer in answers for site in answer["Sites"]}) < len(targets):
        # "Did you mean" needs the names in the files that were passed over.
        for i, (_, source) in enumerate(sources):
            if not (scan := Scan(source, targets, modules)).may_have_sites():
                answers[i] = scan.run(shim, True)
    sys.stdout.buffer.write(b"\n" + to_json(answers).encode(errors="replace"))
