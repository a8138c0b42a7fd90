"""What `import python` and `check` are told of a module's marked tools."""

import contextlib
import inspect
import os

from ..describe import describe_signature
from ..docstrings import read_docstring
from ..hints import inspect_signature, parameter_hint, parts_of, resolve_hint
from ..modules import is_async
from .discovery import unwrapped
from .marked_tool import unique
from .mcp_servers import is_server
from .source_guards import source_guards
from .tool_results import is_converted
from .tool_signature import injection_in, signature_of
from .usage import Usage


def has_reliable_returns(tool, signature, schema):
    try:
        if tool.returns_artifact or is_converted(parts_of(resolve_hint(tool.function, signature.signature.return_annotation))):
            return False
    except Exception:
        return False
    # Where nothing has ever checked a hint such as `str`, it is often wrong.
    return tool.checks_result or "properties" in schema


def is_default(schema, value):
    return "default" in schema and schema["default"] == value


def schema_of(tool, signature):
    described = describe_signature(signature)
    description, notes, _ = read_docstring(inspect.cleandoc(tool.description or ""))
    described["description"] = description or described["description"]
    described["notes"].update({key: note for key, note in notes.items() if note and key in signature.keys})
    if tool.arguments is not None:
        # The schema's own descriptions and defaults count, not the function's.
        properties = described["parameters"]["properties"]
        described["notes"] = {key: note for key, note in described["notes"].items() if "description" not in properties[key]}
        described["defaults"] = {key: value for key, value in described["defaults"].items() if is_default(properties[key], value)}
    if not has_reliable_returns(tool, signature, described.get("returns", {})):
        described.pop("returns", None)
    return described


def describe_tool(tool):
    marks = {
        "framework": tool.framework,
        "name": tool.name,
        "origin": tool.origin,
        "definedAt": tool.code and f"{os.path.realpath(tool.code.co_filename)}:{tool.code.co_name}",
        "title": tool.title,
        "hints": tool.hints,
        "timeoutMs": tool.timeout and max(1, round(tool.timeout * 1000)),
        "isDisabled": tool.is_disabled,
        "needsApproval": tool.needs_approval,
        "guards": tool.guards,
        "problems": tool.problems,
        "notes": tool.notes,
    }
    try:
        signature = signature_of(tool)
        usage = Usage(tool.function, signature.stand_ins)
        if usage.elicits and not is_async(tool.function):
            usage.problems.append("it uses elicit, and only an async function can wait there")
        marks.update(
            asks=usage.asks,
            guards=unique(tool.guards, usage.guards),
            problems=unique(tool.problems, signature.problems, usage.problems),
            notes=unique(tool.notes, usage.notes),
        )
        described = {"unusable": signature.problems[0]} if signature.problems else schema_of(tool, signature)
    except Exception as error:
        described = {"unusable": str(error)}
    return {**described, "tool": {key: value for key, value in marks.items() if value is not None}}


def injected_parameter(function):
    """In a function that is not marked, such a parameter would otherwise become an argument that any caller can set."""
    for parameter in inspect_signature(function).parameters.values():
        with contextlib.suppress(Exception):
            if parameter.name != "ctx" and injection_in([parameter.default, *parts_of(parameter_hint(function, parameter))]):
                return parameter.name
    return None


def describe_marks(marks, functions):
    """Adds the tools to the module's plain functions, by the names in their entries, and says what holds for them all."""
    for name, described in functions.items():
        is_plain = described["isPublic"] and name not in marks.tools and "unconverted" in described
        injected = is_plain and inspect.isfunction(marks.variables[name]) and injected_parameter(marks.variables[name])
        if injected:
            described["unconverted"].append(f'"{injected}" is meant to be injected')
    tools = {key: {**describe_tool(tool), "isPublic": tool not in marks.borrowed} for key, tool in marks.tools.items()}
    variable_of = {id(unwrapped(value)): name for name, value in marks.variables.items()}
    left_out = [
        {"name": (each.function and variable_of.get(id(unwrapped(each.function)))) or each.name, "reason": each.reason}
        for each in marks.left_out
    ]
    servers = [name for name, value in marks.variables.items() if is_server(value)]
    codes = [tool.code for tool in marks.tools.values() if tool.code]
    tool_names = {code.co_name for code in codes if code.co_filename == marks.module.__file__}
    guards = list(source_guards(marks.module, servers, tool_names))
    return {"functions": {**functions, **tools}, "hasServer": marks.has_server, "leftOut": left_out, "guards": guards}
