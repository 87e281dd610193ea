"""A leg's sitecustomize: imports of captured files get the route's version, always from source.

It wraps the two places that every importer goes through, pytest's included, so it does not matter
how a folder came to be on the import path. It imports only what site has already loaded.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Paths = Sequence[bytes]


def entry_of(path: str) -> str:
    """Resolves the links in a path's folder."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


class Captured:
    """The captured files, as they may be spelled under any of several roots."""

    def __init__(self, names: "Paths", roots: "Paths", to: bytes, stand_in: "Paths") -> None:
        self.to = os.fsdecode(to)
        self.by_file: dict[str, list[tuple[str, str]]] = {}  # each spelling and the name that it stands for
        spellings = [(root + b"/" + name, name) for root in roots for name in names]
        if stand_in[0]:
            spellings.append((stand_in[0], stand_in[1]))
        for spelling, name in spellings:
            file = os.fsdecode(os.path.basename(spelling))
            self.by_file.setdefault(file, []).append((os.fsdecode(spelling), os.fsdecode(name)))
        self.resolved: dict[str, dict[str, str]] = {}

    def find(self, path: "Any") -> "str | None":
        """Returns the file to load in place of path, if that is captured."""
        if not isinstance(path, (str, os.PathLike)):
            return None
        folder, file = os.path.split(os.fsdecode(path))
        if file not in self.by_file:
            return None
        if file not in self.resolved:
            spellings = self.by_file[file]
            # A captured file may be a link. Its own name goes before that of a link to it.
            ends = {os.path.realpath(spelling): name for spelling, name in spellings}
            self.resolved[file] = {**ends, **{entry_of(spelling): name for spelling, name in spellings}}
        name = self.resolved[file].get(entry_of(os.path.join(folder, file)))
        return name and os.path.join(self.to, name)

    def source_for(self, path: "Any") -> "str | None":
        """Like find, but also sees through compiled files that would hide a captured source."""
        if isinstance(path, str) and path.endswith((".pyc", ".so")):
            folder, file = os.path.split(path)
            stem = file.partition(".")[0]
            return self.find(os.path.join(folder, stem + ".py")) or (
                self.find(folder + ".py") if stem == "__init__" else None
            )
        return self.find(path)


def steer(captured: Captured) -> None:
    machinery = sys.modules["_frozen_importlib_external"]
    source_loader, make_spec = machinery.SourceFileLoader, machinery.spec_from_file_location
    initialise, get_code = source_loader.__init__, source_loader.get_code

    def steered_init(self: "Any", fullname: str, path: "Any") -> None:
        initialise(self, fullname, captured.find(path) or path)

    def fresh_code(self: "Any", fullname: str) -> "Any":
        path = self.get_filename(fullname)
        return self.source_to_code(self.get_data(path), path) if captured.find(path) else get_code(self, fullname)

    def steered_spec(name: str, location: "Any" = None, **options: "Any") -> "Any":
        source = captured.source_for(location)
        if source is None:
            return make_spec(name, location, **options)
        if isinstance(options.get("loader"), (machinery.SourcelessFileLoader, machinery.ExtensionFileLoader)):
            options["loader"] = source_loader(name, source)
        spec = make_spec(name, source, **options)
        if spec and spec.submodule_search_locations is not None:
            # What is not captured, such as a package's tests, is still found where it was.
            folders = [os.path.dirname(source), *spec.submodule_search_locations]
            spec.submodule_search_locations = list(dict.fromkeys(folders))
        return spec

    source_loader.__init__, source_loader.get_code = steered_init, fresh_code
    for module in (machinery, sys.modules.get("importlib.util")):
        if module:
            vars(module)["spec_from_file_location"] = steered_spec


def install(names: "Paths", roots: "Paths", to: bytes, stand_in: "Paths", importable: "Paths") -> None:
    steer(Captured(names, roots, to, stand_in))
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    # After the standard library, and before any installed version of the subject.
    installed = [i for i, entry in enumerate(sys.path) if entry.endswith(("site-packages", "dist-packages"))]
    place = min(installed, default=len(sys.path))
    sys.path[place:place] = map(os.fsdecode, importable)

    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the sitecustomize that this one hides
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)
