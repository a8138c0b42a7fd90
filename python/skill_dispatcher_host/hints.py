"""Reads signatures and resolves hints, also those whose names are imported under `if TYPE_CHECKING:`."""

import ast
import inspect
import linecache
import re
import sys
import types
import typing

from .frameworks import PACKAGES

ANY_KEYWORDS = inspect.signature(lambda **arguments: None)


def inspect_signature(function, **options):
    # From 3.14 on, a hint that names something undefined would otherwise fail the whole signature.
    if sys.version_info >= (3, 14):
        import annotationlib

        options["annotation_format"] = annotationlib.Format.FORWARDREF
    try:
        return inspect.signature(function, **options)
    except (TypeError, ValueError):
        # Some functions written in C have none.
        return ANY_KEYWORDS


def takes_any_keyword(signature):
    return any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())


def is_type_checking(test):
    return getattr(test, "id", None) == "TYPE_CHECKING" or getattr(test, "attr", None) == "TYPE_CHECKING"


def statements_for_type_checkers(names):
    source = "".join(linecache.getlines(names.get("__file__") or ""))
    for block in ast.walk(ast.parse(source)):
        if isinstance(block, ast.If) and is_type_checking(block.test):
            yield from block.body


def binds(statement, name):
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return any((alias.asname or alias.name.partition(".")[0]) == name for alias in statement.names)
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    return any(getattr(target, "id", None) == name for target in targets)


def loads_framework(statement):
    if not isinstance(statement, (ast.Import, ast.ImportFrom)) or getattr(statement, "level", 0):
        return False
    modules = [statement.module] if isinstance(statement, ast.ImportFrom) else [alias.name for alias in statement.names]
    packages = {module.partition(".")[0] for module in modules}
    return any(package in PACKAGES and package not in sys.modules for package in packages)


def with_deferred_names(evaluate, names, deferred=None, tried=()):
    """Calls `evaluate(deferred)`. Only the statements that it needs are run, since others may be slow or fail."""
    deferred = {} if deferred is None else deferred
    try:
        return evaluate(deferred)
    except NameError as error:
        missing = "".join(re.findall(r"name '(\w+)'", str(error))[:1])
        statements = [each for each in statements_for_type_checkers(names) if binds(each, missing)]
        if missing in tried or not statements or any(map(loads_framework, statements)):
            raise
    tried = (*tried, missing)
    for statement in statements:
        code = compile(ast.Module([statement], []), names["__file__"], "exec")
        with_deferred_names(lambda found: exec(code, names, found), names, deferred, tried)
    return with_deferred_names(evaluate, names, deferred, tried)


def resolve_hint(function, hint):
    """One hint at a time, so that a hint which cannot be resolved does not spoil the others."""
    inner = inspect.unwrap(getattr(function, "func", function))
    names = getattr(inner, "__globals__", None) or vars(sys.modules[inner.__module__])
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    return with_deferred_names(lambda found: typing.get_type_hints(holder, names, found, include_extras=True), names)["hint"]


def parameter_hint(function, parameter):
    return typing.Any if parameter.annotation is parameter.empty else resolve_hint(function, parameter.annotation)


def class_hints(kind):
    names = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    return with_deferred_names(lambda found: typing.get_type_hints(kind, None, found or None, include_extras=True), names)


def parts_of(hint):
    """The hint, and all that is nested in it, `Annotated`'s notes included."""
    yield typing.get_origin(hint) or hint
    for argument in typing.get_args(hint):
        yield from parts_of(argument)
