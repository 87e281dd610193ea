"""An import leg: loads the copy as a module, so that its main part does not run, then runs code.

The arguments are the copy's path and the code. Everything that this program needs is imported
before the subject's folder goes on the import path.
"""

import importlib.machinery
import os
import sys


def locate(path: str, root: str, declared: str) -> "tuple[str, list[str]]":
    """Returns the folder to import from, and the parts of the module's name."""
    folder, file = os.path.split(path)
    parts = [os.path.splitext(file)[0].replace(".", "_")]
    packages = declared.split(".")[: None if file in ("__init__.py", "__main__.py") else -1]
    if declared and packages and folder.endswith(os.sep + os.path.join(*packages)):
        return folder[: -len(os.path.join(*packages)) - 1], packages + parts
    while len(folder) >= len(root) and os.path.isfile(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        if "." in package:
            return os.path.join(folder, package), parts
        parts.insert(0, package)
    return folder, parts


def load(path: str, parts: "list[str]") -> object:
    if len(parts) > 1 and path.endswith(os.sep + parts[-1] + ".py"):
        return importlib.import_module(".".join(parts[:-1] if parts[-1] == "__init__" else parts))
    if len(parts) > 1:
        importlib.import_module(".".join(parts[:-1]))
    name = "subject" if ".".join(parts) in sys.modules else ".".join(parts)
    loader = importlib.machinery.SourceFileLoader(name, path)
    module = sys.modules[name] = type(sys)(name)
    module.__spec__ = importlib.machinery.ModuleSpec(name, loader, origin=path)
    vars(module).update(__file__=path, __loader__=loader, __package__=".".join(parts[:-1]))
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))  # noqa: S102
    return module


def main(root: bytes, declared: bytes) -> None:
    path, code = sys.argv[1:]
    loaded = os.environ.pop("LEGATE_LOADED")
    folder, parts = locate(path, os.fsdecode(root), declared.decode())
    sys.argv[:] = [path]
    sys.path[:] = [folder] + [entry for entry in sys.path if not entry.endswith("/legate/import")]
    if len(parts) > 1:
        sys.path.append(os.path.dirname(path))  # run as a script, it would find its neighbours by bare name
    subject = load(path, parts)
    with open(loaded, "wb") as file:
        file.write(b".")
    # optimize=0 keeps assertions alive whatever PYTHONOPTIMIZE says.
    exec(compile(code, "<import>", "exec", optimize=0), {"__name__": "__main__", "subject": subject})  # noqa: S102
