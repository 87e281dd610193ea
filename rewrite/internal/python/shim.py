"""Redirects a rewritten constant's value into the sandbox, and records the value that it had.

This runs inside the subject, where any module on the import path may be the subject's own, so it
imports only built-in ones. That rules out __future__ too, hence the quoted annotations.
"""

import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, NoReturn

ENCODING = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
EXIT_LOST = 125


def give_up(why: str) -> "NoReturn":
    """Ends the process in a way that the subject cannot catch."""
    try:
        posix.write(2, f"legate: {why}\n".encode(errors="replace"))
    finally:
        posix._exit(EXIT_LOST)


def base_of(path: bytes) -> bytes:
    """The folder that a path starts from: none, the home folder or the working directory."""
    if path.startswith(b"/"):
        return b""
    try:
        return (under(path, b"~") and posix.environ.get(b"HOME")) or posix.getcwdb()
    except OSError:
        return b"/"


def absolute(path: bytes, base: bytes) -> bytes:
    if under(path, b"~") and posix.environ.get(b"HOME"):
        path = path[1:]
    parts: list[bytes] = []
    for part in (base + b"/" + path).split(b"/"):
        if part == b"..":
            del parts[-1:]
        elif part not in (b"", b"."):
            parts.append(part)
    return b"/" + b"/".join(parts)


def under(path: bytes, folder: bytes) -> bool:
    return (path + b"/").startswith(folder + b"/")


def like(value: "Any", path: bytes) -> "Any":
    """Returns path with the type of value."""
    text = path if isinstance(posix.fspath(value), bytes) else path.decode(*ENCODING)
    try:
        made = value.with_segments(text) if hasattr(value, "with_segments") else type(value)(text)
        if posix.fspath(made)[: len(text) - 1] == text[:-1]:  # a path object drops a trailing slash
            return made
    except Exception as error:  # noqa: BLE001 (the constructor is the subject's)
        give_up(f"cannot point a {type(value).__name__} into the sandbox: {error}")
    give_up(f"cannot point a {type(value).__name__} into the sandbox")


class Shim:
    def __init__(
        self, sandbox: bytes, mirror: bytes, evidence: bytes, targets: "Sequence[tuple[bytes, Sequence[bytes]]]"
    ) -> None:
        self.sandbox, self.mirror, self.evidence, self.targets = sandbox, mirror, evidence, targets
        self.recorded: set[bytes] = set()
        self.replaced: dict[int, bytes] = {}

    def redirect(self, kind: str, target: int, value: "Any") -> "Any":
        if type(value) is getattr(sys.modules.get("dataclasses"), "Field", None):
            return self.redirect_field(kind, target, value)
        try:
            raw = b"" if value is None or value is False else posix.fspath(value)
        except TypeError:
            self.record("x", target, b"", type(value).__name__.encode())
            return value
        given = raw if isinstance(raw, bytes) else raw.encode(*ENCODING)
        destination, lives = self.targets[target]
        earlier = None if kind == "l" else self.replaced.pop(target, None)
        self.record("b" if kind == "r" and not earlier else kind, target, base_of(given), given)
        if not given:
            return value

        # A path built in steps goes on from what the subject computed, not from its replacement.
        meant = given.replace(destination, earlier, 1) if kind == "r" and earlier else given
        path = absolute(meant, base_of(meant))
        if under(path, destination):
            return value
        mirrored = path[len(self.mirror) :] if under(path, self.mirror) else path
        suffix = next((mirrored[len(live) :] for live in lives if under(mirrored, live)), None)
        if suffix is None:
            if under(path, self.sandbox):
                return value
            if kind != "l":
                self.replaced[target] = meant
        return like(value, destination + (suffix or b"") + (b"/" if given.endswith(b"/") else b""))

    def redirect_field(self, kind: str, target: int, field: "Any") -> "Any":
        """Redirects the default that dataclasses.field() holds, or will make."""
        missing, factory = sys.modules["dataclasses"].MISSING, field.default_factory
        if field.default is not missing:
            field.default = self.redirect(kind, target, field.default)
        if factory is not missing:
            field.default_factory = lambda: self.redirect(kind, target, factory())
        return field

    def record(self, kind: str, target: int, base: bytes, value: bytes) -> None:
        record = b"%s%d\0%s\0%s\0" % (kind.encode(), target, base, value.replace(b"\0", b"?"))
        if record in self.recorded:
            return
        try:
            file = posix.open(self.evidence, posix.O_WRONLY | posix.O_APPEND)
            written = posix.write(file, record)
            posix.close(file)
        except OSError as error:
            give_up(f"cannot record the path that a constant took: {error}")
        if written != len(record):
            give_up("cannot record the path that a constant took: the sandbox is full")
        self.recorded.add(record)


def install(marker: bytes, *settings: "Any") -> None:
    module = type(sys)(marker.decode())
    vars(module).update(redirect=Shim(*settings).redirect)
    sys.modules.setdefault(module.__name__, module)
