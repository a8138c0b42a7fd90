"""Reads LangChain's tools."""

import inspect
import sys

from . import is_a, package_of
from .marked_tool import MarkedTool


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


def function_of(tool):
    if package_of(type(tool)._run) == "langchain_core" and is_a(tool, "langchain_core", "StructuredTool", "Tool"):
        return tool.coroutine or tool.func
    # A subclass must define `_run`, even if it only works as a coroutine.
    is_refused = "NotImplementedError" in inspect.unwrap(tool._run).__code__.co_names
    return tool._arun if is_refused else tool._run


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
        first = next(iter(inspect.signature(marked.function).parameters), "tool_input")
        marked.arguments = {"type": "object", "properties": {first: {"type": "string"}}, "required": [first]}
        if tool.args_schema and list(tool.args) == [first]:
            marked.arguments = tool.args_schema
        elif tool.args_schema:
            marked.problems.append("its args_schema does not name its function's one parameter")
    overridden = [name for name in ("invoke", "ainvoke", "run", "arun") if package_of(getattr(type(tool), name)) != "langchain_core"]
    marked.guards += [f"its own {name} method" for name in overridden]
    return marked
