"""Takes the redirects out of rewritten Python, and names the files that then differ from their originals.

Standard input is a JSON object that maps each name to its two texts, in base64.
"""

from __future__ import annotations

import ast
import base64
import json
import sys


def is_redirect(node: ast.AST) -> bool:
    function = getattr(node, "func", None)
    return isinstance(function, ast.Attribute) and function.attr == "redirect" and "legate_" in ast.dump(function.value)


class Unwrap(ast.NodeTransformer):
    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        value = node.value
        if isinstance(value, ast.Call) and is_redirect(value):
            # An added `X = redirect(X)`, unlike a wrapped one, has no parentheses of its own around X.
            inner = value.args[2]
            bare = (inner.end_lineno, (inner.end_col_offset or 0) + 1) == (value.end_lineno, value.end_col_offset)
            if bare and isinstance(inner, (ast.Name, ast.Attribute)):
                return None
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return self.visit(node.args[2]) if is_redirect(node) else self.generic_visit(node)


def shape(tree: ast.AST) -> tuple[str, list[int]]:
    return ast.dump(tree), [node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt)]


sys.setrecursionlimit(10_000)
for name, texts in json.load(sys.stdin).items():
    original, rewritten = (ast.parse(base64.b64decode(text)) for text in texts)
    if shape(original) != shape(Unwrap().visit(rewritten)):
        print(name)
