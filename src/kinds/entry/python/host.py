"""Runs one module's functions for skill-dispatcher, one JSON line in and one out for each call."""

import importlib
import importlib.util
import json
import os
import sys
import threading
import time
import traceback


def take_channel():
    """Moves the pipes out of reach, so that neither print() nor a child process can write to them or read them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def exit_with_parent(parent):
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def import_module(path, root):
    """By its dotted name where it has one, so that relative imports work."""
    sys.path[0] = root
    sys.path.append(os.path.dirname(path))
    parts = os.path.relpath(path, root)[: -len(".py")].split(os.sep)
    name = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
    top = parts[0].isidentifier() and importlib.util.find_spec(parts[0])
    places = (top.submodule_search_locations or [top.origin or ""]) if top else []
    if all(part.isidentifier() for part in parts) and any(path.startswith(os.path.realpath(place)) for place in places):
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location("skill_module", path)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def project_files(root, error=None):
    files = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    if error:
        files += [getattr(error, "filename", None)] + [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    return [file for file in files if isinstance(file, str) and file.startswith(root + os.sep) and "site-packages" not in file]


def as_json(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"expected JSON, got {type(value).__name__}")


class Host:
    def __init__(self, path, root):
        self.requests, self.replies = take_channel()
        self.path, self.root = path, root
        self.loop = None
        self.modules_seen = 0

    def send(self, reply):
        if len(sys.modules) != self.modules_seen:
            self.modules_seen = len(sys.modules)
            reply.setdefault("files", project_files(self.root))
        try:
            line = json.dumps(reply, allow_nan=False, default=as_json)
        except Exception as error:
            line = json.dumps({"unfit": str(error), "files": reply.get("files")})
        self.replies.write(b"\n" + line.encode() + b"\n")
        self.replies.flush()

    def run(self, function, args):
        value = function(**args)
        if not hasattr(value, "__await__"):
            return value
        import asyncio

        # One loop for all calls, since a module may keep a client that is bound to it.
        self.loop = self.loop or asyncio.new_event_loop()
        return self.loop.run_until_complete(value)

    def serve(self):
        try:
            module = import_module(self.path, self.root)
        except BaseException as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(self.root)]
            place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames and not isinstance(error, SyntaxError) else ""
            return self.send({"error": f"{type(error).__name__}: {error}{place}", "files": project_files(self.root, error)})
        self.send({"value": [name for name, member in vars(module).items() if callable(member)]})
        for line in self.requests:
            name, args = json.loads(line)
            try:
                reply = {"value": self.run(getattr(module, name), args)}
            except BaseException as error:
                expected = isinstance(error, ValueError) or type(error).__name__ == "SkillError"
                message = str(error) if expected else f"{type(error).__name__}: {error}"
                reply = {"error": message, "expected": expected, "stack": traceback.format_exc()}
            self.send(reply)
        if callable(getattr(module, "dispose", None)):
            self.run(module.dispose, {})


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, args=(os.getppid(),), daemon=True).start()
    Host(sys.argv[1], os.path.realpath(sys.argv[2])).serve()
