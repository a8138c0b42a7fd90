"""What `import python` and `check` are told of a module's functions."""

import ast
import enum
import inspect
import textwrap

from .converter_factory import ConverterFactory
from .docstrings import read_docstring
from .hints import resolve_hint
from .signature import Signature


def literal_defaults(function):
    """The parameters whose default is a literal. A computed default may be a secret, or change before a call."""
    try:
        arguments = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].args
    except (OSError, TypeError, SyntaxError, AttributeError):
        return set()
    pairs = [*zip(reversed(arguments.posonlyargs + arguments.args), reversed(arguments.defaults))]
    pairs += zip(arguments.kwonlyargs, arguments.kw_defaults)

    def is_literal(default):
        return all(node.id in ("Field", "Decimal") for node in ast.walk(default) if isinstance(node, ast.Name))

    return {argument.arg for argument, default in pairs if default and is_literal(default)}


def defaults_of(signature):
    written = literal_defaults(signature.function)
    for field in signature.fields:
        info = signature.field_defaults.get(field.name)
        parameter = signature.signature.parameters.get(field.name)
        if not parameter:
            continue
        default = info.default if info else parameter.default
        is_known = field.name in written or isinstance(default, enum.Enum)
        if is_known and not field.is_required and default is not None and not getattr(info, "default_factory", None):
            yield field.key, default


def result_schema(signature):
    converters = ConverterFactory(is_result=True)
    try:
        return converters.with_definitions(converters.of(resolve_hint(signature.function, signature.signature.return_annotation)).schema)
    except Exception:
        # A hint that cannot be converted promises nothing about the result.
        return {}


def describe_signature(signature):
    function = signature.function
    description, notes, result_note = read_docstring(inspect.getdoc(function) or "")
    if inspect.isgeneratorfunction(inspect.unwrap(function)) or inspect.isasyncgenfunction(inspect.unwrap(function)):
        raise TypeError("it is a generator")
    described = {
        "description": description,
        "parameters": signature.schema(),
        "notes": {field.key: notes[field.name] for field in signature.fields if notes.get(field.name)},
        "defaults": dict(defaults_of(signature)),
        "isDecorated": signature.is_decorated,
        "unconverted": signature.unconverted,
    }
    if signature.signature.return_annotation is not inspect.Signature.empty:
        schema = result_schema(signature)
        described["returns"] = {**schema, "description": result_note} if result_note else schema
    return described


def describe_functions(module):
    exported = getattr(module, "__all__", None)
    functions = {}
    for name, member in list(vars(module).items()):
        if not callable(member) or inspect.isclass(member):
            continue
        try:
            is_own = getattr(member, "__module__", None) == module.__name__
            is_public = is_own and not name.startswith("_") and (exported is None or name in exported)
        except Exception:
            continue
        try:
            functions[name] = describe_signature(Signature(member))
        except Exception as error:
            functions[name] = {"unusable": str(error)}
        functions[name]["isPublic"] = is_public
    return functions


def describe(module, marks):
    """`marks` is None unless the module has loaded a framework."""
    functions = describe_functions(module)
    if not marks:
        return {"functions": functions}
    from .frameworks.describe_tools import describe_marks

    return describe_marks(marks, functions)
