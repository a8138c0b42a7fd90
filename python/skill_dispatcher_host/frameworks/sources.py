"""A function's source, and what its import statements would bind. None of the project's code is run."""

import ast
import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import sys
import textwrap
import types

from . import PACKAGES

STANDARD_LIBRARY = os.path.dirname(ast.__file__) + os.sep


def is_project_file(file):
    return "site-packages" not in file and not file.startswith(STANDARD_LIBRARY)


def name_of(node):
    if isinstance(node, ast.keyword):
        return node.arg
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return node.name
    return getattr(node, "attr", None) or getattr(node, "id", None)


def statements_of(function):
    """By its code, since `getsource` of a decorator's wrapper gives the function that it wraps."""
    definition = ast.parse("if True:\n" + textwrap.indent(inspect.getsource(function.__code__), " ")).body[0].body[0]
    return definition.body if isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)) else [definition]


def spec_of(name):
    """`importlib.util.find_spec` would run the packages above the module."""
    spec, folders = None, sys.path
    for part in name.split("."):
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
        folders = list(spec and spec.submodule_search_locations or ())
    return spec


class Imports:
    def __init__(self):
        self.outlines = {}

    def names_bound_by(self, nodes, package):
        names = {}
        for node in nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    names[alias.asname or top] = self.module(alias.name) if alias.asname else self.chain(alias.name.split("."))
            elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".") if package else ()):
                home = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    member = inspect.getattr_static(self.module(home), alias.name, None)
                    names[alias.asname or alias.name] = self.module(f"{home}.{alias.name}") if member is None else member
        return names

    def chain(self, parts, depth=1):
        """What `import a.b` binds: a copy of `a` that has `b`."""
        module = self.module(".".join(parts[:depth]))
        if depth == len(parts):
            return module
        copy = types.ModuleType(parts[depth - 1])
        vars(copy).update({**getattr(module, "__dict__", {}), parts[depth]: self.chain(parts, depth + 1)})
        return copy

    def module(self, name):
        known = sys.modules.get(name) or self.outlines.get(name)
        spec = None if known else spec_of(name)
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            return known
        top = name.partition(".")[0]
        try:
            if is_project_file(spec.origin):
                return self.outline(name, spec)
            return importlib.import_module(name) if top in PACKAGES and top in sys.modules else None
        except (ImportError, OSError, SyntaxError, ValueError):
            return None

    def outline(self, name, spec):
        """A module with only the file's functions and imports. Loading it could do what only a call should."""
        self.outlines[name] = module = types.ModuleType(name)
        module.__package__ = name if spec.submodule_search_locations else name.rpartition(".")[0]
        tree = ast.parse(spec.loader.get_data(spec.origin))
        for code in compile(tree, spec.origin, "exec").co_consts:
            if inspect.iscode(code) and code.co_flags & inspect.CO_OPTIMIZED:
                setattr(module, code.co_name, types.FunctionType(code, vars(module)))
        vars(module).update(self.names_bound_by(ast.walk(tree), module.__package__))
        return module
