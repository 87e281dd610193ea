"""Reads a script, without running it, for its path constants, helpers, options and environment.

Values are worked out as a manifest spells them: ${X:-default}, a leading ~, and $$ for a dollar.
"""

from __future__ import annotations

import ast
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

PATH_TYPES = {"Path", "PurePath", "PosixPath", "PurePosixPath", "join", "joinpath"}
TRANSPARENT = {"str", "fspath", "abspath", "realpath", "normpath", "resolve", "absolute", "expanduser", "strip"}
PATH_NAME = re.compile(r"(^|_)(path|dir|directory|file|folder|home|root|db)$", re.IGNORECASE)
PATH_VALUE = re.compile(r"(?![\w.@-]+:)(~|\S*/)")  # not a URL or another host's path
OPTION = re.compile(r"--?[A-Za-z][\w-]*")

# Calls that change the path that they are a method of, or the arguments at these positions.
WRITING_METHODS = {"write_text", "write_bytes", "touch", "mkdir", "unlink", "rmdir", "chmod", "symlink_to"}
WRITING_FUNCTIONS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("remove", "unlink", "rmtree", "makedirs", "mkdir", "rmdir", "chmod", "utime", "truncate"), (0,)),
    **dict.fromkeys(("connect", "FileHandler", "RotatingFileHandler", "to_csv", "to_json", "to_parquet"), (0,)),
    **dict.fromkeys(("copy", "copy2", "copyfile", "copytree", "symlink", "link"), (1,)),
    **dict.fromkeys(("replace", "rename", "move"), (0, 1)),
}


def last_name(node: ast.AST) -> str:
    return str(getattr(node, "id", "") or getattr(node, "attr", ""))


def string(node: ast.AST | None) -> str | None:
    node = getattr(node, "value", None) if type(node).__name__ == "Index" else node  # Python 3.8
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def variable_read(node: ast.AST) -> str | None:
    if isinstance(node, ast.Subscript) and last_name(node.value) == "environ" and isinstance(node.ctx, ast.Load):
        return string(node.slice)
    if isinstance(node, ast.Call) and node.args:
        owner = last_name(getattr(node.func, "value", node))
        if last_name(node.func) == "getenv" or (owner == "environ" and last_name(node.func) in ("get", "setdefault")):
            return string(node.args[0])
    return None


def join(parts: list[str | None]) -> str | None:
    joined = ""
    for part in parts:
        if part is None:
            return None
        joined = part if part.startswith("/") or not joined else joined.rstrip("/") + "/" + part
    return joined


def parent(path: str | None) -> str | None:
    if path is None:
        return None
    head, slash, tail = path.rstrip("/").rpartition("/")
    return head or "/" if slash and "}" not in tail and tail != ".." else path + "/.."


def operands(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.FormattedValue):
        return [node.value]
    return node.args if isinstance(node, ast.Call) else getattr(node, "values", getattr(node, "elts", []))


def origins(node: ast.AST, under: bool) -> set[str]:
    """The names whose very path an expression may be, or if under is set may also lie under."""
    if isinstance(node, (ast.Name, ast.Attribute)):
        return {last_name(node)}
    inner: list[ast.expr] = []
    if isinstance(node, (ast.BoolOp, ast.IfExp, ast.List, ast.Tuple)):
        inner = operands(node)
    elif isinstance(node, ast.BinOp) and under:
        inner = [node.left] if isinstance(node.op, ast.Div) or (string(node.right) or "").startswith("/") else []
    elif isinstance(node, ast.Call):
        if last_name(node.func) not in TRANSPARENT | PATH_TYPES:
            return {last_name(node.func)}  # what that function returns
        if under or len(node.args) < 2:
            inner = node.args[:1] or [getattr(node.func, "value", node.func)]
    return {name for operand in inner for name in origins(operand, under)}


def changed_by(node: ast.Call) -> list[ast.expr]:
    name, owner = last_name(node.func), [node.func.value] if isinstance(node.func, ast.Attribute) else []
    if name == "open":
        modes = [string(n) or "" for n in [*node.args, *(k.value for k in node.keywords if k.arg == "mode")]]
        writes = any(re.fullmatch(r"[rbt]*[wax+][bt+]*", mode) for mode in modes)
        return owner + node.args[:1] if writes or "O_CREAT" in map(last_name, ast.walk(node)) else []
    if name == "replace" and len(node.args) > 1 and "os" not in map(last_name, owner):
        return []  # a string's
    places = [argument for i, argument in enumerate(node.args) if i in WRITING_FUNCTIONS.get(name, ())]
    return places + (owner if name in WRITING_METHODS else [])


class Survey:
    def __init__(self, path: str, tree: ast.AST) -> None:
        self.nodes = sorted(ast.walk(tree), key=lambda n: (getattr(n, "lineno", 0), getattr(n, "col_offset", 0)))
        self.values: dict[str, str | None] = {"__file__": path.replace("$", "$$"), "sep": "/", "pardir": ".."}
        self.functions = {n.name: n for n in self.nodes if isinstance(n, ast.FunctionDef)}
        self.sources: dict[str, set[str]] = {}  # name: the names whose path it may hold

    def value(self, node: ast.AST | None, depth: int = 0) -> str | None:
        if node is None or depth > 40:
            return None
        parts = [self.value(n, depth + 1) for n in operands(node)]
        if (text := string(node)) is not None:
            return text.replace("$", "$$")
        if variable := variable_read(node):
            default = parts[1] if len(parts) > 1 else None
            return f"${{{variable}}}" if default is None else f"${{{variable}:-{default}}}"
        if isinstance(node, ast.Call):
            return self.call(node, parts, depth)
        if isinstance(node, ast.Attribute) and node.attr == "parent":
            return parent(self.value(node.value, depth + 1))
        if isinstance(node, (ast.Name, ast.Attribute)):
            return self.values.get(last_name(node))
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Attribute) and node.value.attr == "parents":
            levels = [n.value for n in ast.walk(node.slice) if isinstance(n, ast.Constant)]
            path = self.value(node.value.value, depth + 1) if levels and levels[0] in range(16) else None
            for _ in range(int(str(levels[0])) + 1 if path else 0):
                path = parent(path)
            return path
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            return join(parts)
        if isinstance(node, (ast.BoolOp, ast.IfExp)):
            first, last = parts[0], parts[-1]
            bare = re.fullmatch(r"\$\{(\w+)(:-)?\}", first or "")
            return f"${{{bare[1]}:-{last}}}" if bare and last is not None else first or last
        if isinstance(node, (ast.JoinedStr, ast.FormattedValue)) or isinstance(getattr(node, "op", None), ast.Add):
            return None if None in parts else "".join(map(str, parts))
        return None

    def call(self, node: ast.Call, arguments: list[str | None], depth: int) -> str | None:
        name = last_name(node.func)
        owner = self.value(node.func.value, depth + 1) if isinstance(node.func, ast.Attribute) else None
        first = arguments[0] if arguments else owner
        if name == "home":
            return "~"
        if name in PATH_TYPES and string(getattr(node.func, "value", None)) is None:
            return join([owner, *arguments] if name == "joinpath" else arguments)
        if name in TRANSPARENT:
            return first
        if name == "expandvars":
            return first and first.replace("$$", "$")
        if name == "dirname":
            return parent(first)
        if name == "with_name":
            return join([parent(owner), first])
        if name == "with_suffix" and owner and first:
            return os.path.splitext(owner)[0] + first
        if name in self.functions and not arguments:
            returns = [n.value for n in ast.walk(self.functions[name]) if isinstance(n, ast.Return)]
            return self.value(returns[0], depth + 8) if len(returns) == 1 else None
        return None

    def bindings(self) -> Iterator[tuple[str, ast.expr, ast.stmt]]:
        for node in self.nodes:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                        yield from ((last_name(t), v, node) for t, v in zip(target.elts, node.value.elts))
                    else:
                        yield last_name(target), node.value, node

    def constants(self) -> list[dict[str, Any]]:
        local = {id(n) for function in self.functions.values() for n in ast.walk(function)}
        found: list[dict[str, Any]] = []
        for name, expression, node in self.bindings():
            value = self.value(expression)
            self.values[name] = self.values.get(name) or value
            used = [last_name(n) for n in ast.walk(expression)]
            base = next((c["Name"] for c in found if c["Name"] in used and c["Name"] != name), "")
            pathlike = PATH_VALUE.match(value or "") or "Path" in used or PATH_NAME.search(name)
            # A variable in lower case counts only where it is not just passing a constant along.
            passing = base in origins(expression, False) or (id(node) in local and (base or not value))
            listed = bool(name and pathlike and (name.isupper() or not passing))
            if listed:
                found.append({"Name": name, "Line": node.lineno, "Value": value or "", "DerivedFrom": base})
            self.flows(name, expression, not listed)
        written = self.written()
        return [{**c, "Written": c["Name"] in written} for c in found]

    def flows(self, name: str, value: ast.AST, under: bool = True) -> None:
        self.sources.setdefault(name, set()).update(origins(value, under))

    def written(self) -> set[str]:
        pending: set[str] = set()
        for node in self.nodes:
            if isinstance(node, ast.Call):
                pending.update(name for place in changed_by(node) for name in origins(place, True))
                self.pass_arguments(node)
            elif isinstance(node, (ast.For, ast.comprehension)):
                self.flows(last_name(node.target), node.iter)
            elif isinstance(node, ast.FunctionDef):
                for parameter, default in zip(reversed(node.args.args), reversed(node.args.defaults)):
                    self.flows(parameter.arg, default)
                for result in (n.value for n in ast.walk(node) if isinstance(n, ast.Return) and n.value):
                    self.flows(node.name, result)
        written: set[str] = set()
        while pending:
            written.add(name := pending.pop())
            pending |= self.sources.get(name, set()) - written
        return written

    def pass_arguments(self, node: ast.Call) -> None:
        if function := self.functions.get(last_name(node.func)):
            parameters = [p.arg for p in function.args.args if p.arg not in ("self", "cls")]
            for parameter, argument in zip(parameters, node.args):
                self.flows(parameter, argument)
        elif isinstance(node.func, ast.Attribute) and node.func.attr in ("append", "add") and node.args:
            self.flows(last_name(node.func.value), node.args[0])
        for keyword in node.keywords:
            if keyword.arg == "default" and node.args:  # an option's default
                self.flows((string(node.args[-1]) or "").lstrip("-").replace("-", "_"), keyword.value)
            elif function and keyword.arg:
                self.flows(keyword.arg, keyword.value)

    def helpers(self) -> list[str]:
        folders = ["."]
        modules: list[str] = []
        for node in self.nodes:
            if isinstance(node, ast.Call) and last_name(getattr(node.func, "value", node)) == "path":
                if last_name(node.func) in ("insert", "append") and node.args and (folder := self.value(node.args[-1])):
                    folders.append(folder)
            elif isinstance(node, ast.Import):
                modules += [alias.name.replace(".", "/") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = "../" * max(node.level - 1, 0) + (node.module or ".").replace(
                    ".", "/" if node.module else "."
                )
                modules += [f"{package}/{alias.name}" for alias in node.names]
        stems = {"/".join(module.split("/")[:end]) for module in modules for end in range(1, module.count("/") + 2)}
        return [
            f"{folder}/{stem}{ending}" for folder in folders for stem in stems for ending in (".py", "/__init__.py")
        ]


def main(path: bytes, source: bytes) -> None:
    try:
        survey = Survey(os.fsdecode(path), ast.parse(source))
    except SyntaxError as error:
        sys.exit(f"line {error.lineno}: {error.msg}")
    constants = survey.constants()
    answer = {
        "Constants": constants,
        "Env": [name for name in map(variable_read, survey.nodes) if name],
        "Helpers": survey.helpers(),
        "Options": [text for text in map(string, survey.nodes) if text and OPTION.fullmatch(text)],
    }
    print("\n" + json.dumps(answer))
