"""Reads LangChain's tools."""

import ast
import inspect
import sys

from ..hints import inspect_signature
from . import is_a, overridden
from .marked_tool import MarkedTool
from .sources import statements_of


def read(value):
    if is_a(value, "langchain_core", "BaseTool"):
        return [tool_of(value)]
    if is_a(value, "langgraph", "ToolNode"):
        return [tool_of(tool) for tool in value.tools_by_name.values()]
    if is_a(value, "langgraph", "CompiledStateGraph"):
        nodes = [getattr(node, "bound", None) for node in value.nodes.values()]
        return [tool for node in nodes if is_a(node, "langgraph", "ToolNode") for tool in read(node)]
    return []


def read_list(variable, value):
    """LangGraph takes plain functions as tools, and its templates keep them in `TOOLS`."""
    is_list = type(value) in (list, tuple) and variable.lower().split("_")[-1] == "tools"
    functions = filter(inspect.isfunction, value) if is_list and "langchain_core.tools" in sys.modules else ()
    return [MarkedTool("LangChain", each, each, each.__name__) for each in functions]


def is_docstring(statement):
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def is_placeholder(function):
    """Whether it does nothing or only raises, as the half of a tool that its author did not need."""
    function = inspect.unwrap(function)
    try:
        body = statements_of(function)
    except (OSError, TypeError, SyntaxError, AttributeError):
        return "NotImplementedError" in getattr(getattr(function, "__code__", None), "co_names", ())
    if isinstance(body[-1], ast.Raise):
        return not any(isinstance(node, ast.Return) for statement in body for node in ast.walk(statement))
    code = [each for each in body if not is_docstring(each)]
    return all(ast.unparse(each) in ("pass", "return", "return None", "return NotImplemented") for each in code)


def returns_fixed_value(function):
    """Whether it returns only a fixed value, such as "Async is not supported", or an error that it meant to raise."""
    try:
        code = [each for each in statements_of(inspect.unwrap(function)) if not is_docstring(each)]
    except (OSError, TypeError, SyntaxError, AttributeError):
        return False
    value = code[0].value if len(code) == 1 and isinstance(code[0], ast.Return) else None
    return isinstance(value, ast.Constant) or (value is not None and ast.unparse(value).startswith("NotImplemented"))


def names_used_by(code):
    return {*code.co_names, *(name for inner in code.co_consts if inspect.iscode(inner) for name in names_used_by(inner))}


def own_method(tool, name):
    return getattr(tool, name) if overridden(tool, "langchain_core", name) else None


def function_of(tool):
    """The async half if it does the work, since a subclass must define `_run` even where that is of no use."""
    run, arun = own_method(tool, "_run"), own_method(tool, "_arun")
    if not (run or arun):
        halves = [getattr(tool, "coroutine", None), getattr(tool, "func", None)]
    elif run and arun and is_run_in_charge(tool):
        halves = [run, arun]
    else:
        halves = [arun, run or getattr(tool, "func", None)]
    halves = list(filter(None, halves))
    return min(halves, key=lambda each: (is_placeholder(each), inspect.iscoroutinefunction(each) and returns_fixed_value(each)), default=None)


def is_run_in_charge(tool):
    """An `_arun` may only hand over to `_run`, and an inherited one would go around a subclass's `_run`."""
    newest = next(vars(kind) for kind in type(tool).__mro__ if vars(kind).keys() & {"_run", "_arun"})
    return "_arun" not in newest or "_run" in names_used_by(inspect.unwrap(tool._arun).__code__)


def tool_of(tool):
    marked = MarkedTool(
        "LangChain",
        tool,
        function_of(tool),
        tool.name,
        tool.description,
        annotations=tool.metadata,
        arguments=tool.args_schema,
        returns_artifact=getattr(tool, "response_format", None) == "content_and_artifact",
    )
    if is_a(tool, "langchain_core", "Tool") and marked.function:
        # It passes its one argument by position, whatever the function calls it.
        first = next(iter(inspect_signature(marked.function).parameters), "tool_input")
        marked.arguments = {"type": "object", "properties": {first: {"type": "string"}}, "required": [first]}
        if tool.args_schema and list(tool.args) == [first]:
            marked.arguments = tool.args_schema
        elif tool.args_schema:
            marked.problems.append("its args_schema does not name its function's one parameter")
    marked.guards += [f"its own {name} method" for name in overridden(tool, "langchain_core", "invoke", "ainvoke", "run", "arun")]
    return marked
