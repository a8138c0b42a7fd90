"""Imports the project's module, and lists its functions and files."""

import importlib
import importlib.util
import inspect
import os
import sys
import traceback


def folder_above_package(path):
    folder = os.path.dirname(path)
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    return folder


def dotted_name(path, base):
    """The name under which an import finds this very file, if there is one."""
    parts = os.path.relpath(path, base)[: -len(".py")].split(os.sep)
    top = all(part.isidentifier() for part in parts) and importlib.util.find_spec(parts[0])
    locations = (top.submodule_search_locations or [top.origin or ""]) if top else []
    if any(path.startswith(os.path.realpath(location)) for location in locations):
        return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
    return None


def import_module(path, root):
    """By its dotted name where it has one, so that relative imports work."""
    own_folder, above = sys.path[0], folder_above_package(path)
    sys.path[0] = root
    sys.path += [os.path.dirname(path), above, own_folder]
    name = dotted_name(path, root) or dotted_name(path, above)
    if name:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location("skill_module", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def explain_import_error(error, root):
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_in_project(frame.filename, root)]
    location = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames and not isinstance(error, SyntaxError) else ""
    return f"{type(error).__name__}: {error}{location}"


def is_in_project(file, root):
    is_installed = isinstance(file, str) and ("site-packages" in file or "skill_dispatcher_host" in file)
    return isinstance(file, str) and file.startswith(root + os.sep) and not is_installed


def project_files(root, error=None):
    files = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    if error:
        files += [getattr(error, "filename", None)] + [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    return [file for file in files if is_in_project(file, root)]


def is_async(function):
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(inspect.unwrap(function))


def takes_context(function):
    try:
        return any("ctx" in inspect.signature(function, follow_wrapped=follow).parameters for follow in (True, False))
    except Exception:
        # Reading a signature can evaluate its hints. Sending an unused context does no harm.
        return True


def list_functions(module):
    """For each callable, what the service must know before it sends a call."""
    return {name: function_info(member) for name, member in vars(module).items() if callable(member)}


def function_info(member):
    # Any other callable may be a proxy, and inspecting it could run arbitrary code.
    if type(member).__name__ not in ("function", "method", "partial"):
        return {}
    return {"isAsync": is_async(member), "takesContext": takes_context(member)}
