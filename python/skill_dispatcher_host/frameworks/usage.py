"""Reads a tool's source, and that of the project's functions which it calls, for what it needs of its framework."""

import ast
import inspect

from ..hints import inspect_signature
from ..modules import is_async
from . import PACKAGES, is_a, package_of
from .contexts import FastMcpContext, McpContext, RunnableConfig
from .sources import Imports, is_project_file, statements_of

# These work only inside the framework's own server or agent.
UNAVAILABLE = {
    *"get_http_request get_http_headers get_access_token get_server get_session".split(),
    *"interrupt get_stream_writer get_store get_config get_runtime Command dispatch_custom_event adispatch_custom_event".split(),
    *"ApprovalRequired CallDeferred InputRequiredResult UrlElicitationRequiredError".split(),
}


def path_of(node):
    """`a.b.c` as a list, or None for any other expression."""
    if isinstance(node, ast.Attribute):
        start = path_of(node.value)
        return start and [*start, node.attr]
    return [node.id] if isinstance(node, ast.Name) else None


def names_seen_by(function):
    try:
        enclosed = inspect.getclosurevars(function).nonlocals
    except (TypeError, ValueError):
        enclosed = {}
    owner = {"self": function.__self__} if inspect.ismethod(function) else {}
    return {**function.__globals__, **enclosed, **owner}


def layers_of(function):
    """The wrappers that decorators have put around a function, and last the function itself."""
    layers = []
    innermost = inspect.unwrap(function, stop=layers.append)
    is_bound = inspect.ismethod(function)
    functions = [each if inspect.isroutine(each) else getattr(each, "__call__", None) for each in [*layers, innermost]]
    return [each.__get__(function.__self__) if is_bound and inspect.isfunction(each) else each for each in functions]


def look_up(path, names):
    """Statically, since a property could run anything."""
    value = names.get(path[0]) if path else None
    for name in (path or [])[1:]:
        owner, value = value, inspect.getattr_static(value, name, None)
        if isinstance(value, (classmethod, staticmethod)):
            value = value.__get__(None, owner if inspect.isclass(owner) else type(owner))
        elif inspect.isfunction(value) and not (inspect.ismodule(owner) or inspect.isclass(owner)):
            value = value.__get__(owner)
    return value


def is_project_code(function):
    return hasattr(function, "__code__") and is_project_file(function.__code__.co_filename)


def is_project_function(value):
    return type(value).__name__ in ("function", "method") and any(map(is_project_code, layers_of(value)))


class Usage:
    def __init__(self, function, stand_ins):
        self.asks = self.elicits = False
        self.problems, self.guards, self.notes = [], [], []
        self.seen = set()
        self.imports = Imports()
        self.is_async = is_async(function)
        self.read(getattr(function, "func", function), {name: kind for name, kind in stand_ins.items() if hasattr(kind, "members")})

    def read(self, function, contexts):
        *wrappers, innermost = layers_of(function)
        for wrapper in filter(is_project_code, wrappers):
            self.read_body(wrapper, {name: kind for name, kind in contexts.items() if name in wrapper.__code__.co_varnames})
        self.read_body(innermost, contexts)

    def read_body(self, function, contexts):
        key = getattr(function, "__func__", function), frozenset(contexts)
        if key in self.seen:
            return
        self.seen.add(key)
        try:
            body = statements_of(function)
            names = names_seen_by(function)
        except (OSError, TypeError, SyntaxError, AttributeError):
            if contexts:
                self.notes.append("its source cannot be read, so what it needs of its context is not known")
            return
        nodes = [node for statement in body for node in ast.walk(statement)]
        names.update(self.imports.names_bound_by(nodes, names.get("__package__")))
        contexts = dict(contexts)
        for node in nodes:
            self.follow_import(node)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                kind = self.context_in(node.value, contexts, names)
                contexts.update({node.targets[0].id: kind} if kind else {})
        inner = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if isinstance(node, ast.Call):
                self.read_call(node, contexts, names)
            if isinstance(node, (ast.Attribute, ast.Subscript)) and id(node) not in inner:
                self.read_member(node, contexts, names)

    def follow_import(self, node):
        """By name, since the framework may not be loaded until the function runs."""
        if isinstance(node, ast.ImportFrom) and not node.level and node.module.partition(".")[0] in PACKAGES:
            self.problems += [unavailable(alias.name) for alias in node.names if alias.name in UNAVAILABLE]

    def context_in(self, node, contexts, names):
        if isinstance(node, ast.Name):
            return contexts.get(node.id)
        called = look_up(path_of(node.func), names) if isinstance(node, ast.Call) else None
        is_getter = inspect.isfunction(called) and called.__name__ == "get_context" and package_of(called) == "fastmcp"
        return FastMcpContext if is_getter else None

    def read_member(self, node, contexts, names):
        members = []
        while isinstance(node, (ast.Attribute, ast.Subscript)):
            members = [node.attr, *members] if isinstance(node, ast.Attribute) else []
            node = node.value
        kind = self.context_in(node, contexts, names)
        if kind is RunnableConfig:
            self.guards.append('what its RunnableConfig holds (the record\'s "config" is its "configurable")')
        elif kind and members:
            path = ".".join(members)
            self.asks |= issubclass(kind, McpContext) and members[0] in ("elicit", "ask")
            self.elicits |= issubclass(kind, McpContext) and members[0] == "elicit"
            if not any(f"{path}.".startswith(f"{member}.") for member in kind.members):
                shown = ".".join(members[: 2 if members[0] == "request_context" else 1])
                self.problems.append(unavailable(f"{getattr(node, 'id', 'ctx')}.{shown}"))

    def read_call(self, call, contexts, names):
        path = path_of(call.func)
        called = look_up(path, names)
        if inspect.isroutine(called) or inspect.isclass(called):
            name = getattr(called, "__name__", None)
            is_sdk_getter = name == "get_context" and is_a(getattr(called, "__self__", None), "mcp", "FastMCP")
            needs_thread = getattr(called, "__module__", None) == "anyio.from_thread" and not self.is_async
            reads_run_config = name == "ensure_config" and not call.args and not call.keywords
            if ((name in UNAVAILABLE or reads_run_config) and package_of(called) in PACKAGES) or is_sdk_getter or needs_thread:
                self.problems.append(unavailable(".".join(path)))
        given = [*enumerate(call.args), *((each.arg, each.value) for each in call.keywords)]
        passed = {place: kind for place, value in given if (kind := self.context_in(value, contexts, names))}
        if is_project_function(called):
            by_position = dict(enumerate(inspect_signature(called).parameters))
            self.read(called, {by_position.get(place, place): kind for place, kind in passed.items()})
        elif any(kind is not RunnableConfig for kind in passed.values()):
            self.notes.append(f"it passes its context to {ast.unparse(call.func)}, where its use was not checked")


def unavailable(name):
    return f"it uses {name}, which does not exist here"
