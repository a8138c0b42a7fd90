"""Reads the tools of the OpenAI Agents SDK."""

import inspect
import sys

from . import is_a
from .marked_tool import LeftOut, MarkedTool, guarded, options_set


def read(value):
    if "agents.function_schema" not in sys.modules:
        return []
    if is_a(value, "agents", "FunctionTool"):
        return [tool_of(value)]
    if is_a(value, "agents", "Agent"):
        found = [each for tool in value.tools for each in read(tool) or [hosted(tool)]]
        return guarded(found, [f"its agent's {name}" for name in options_set(value, "input_guardrails", "output_guardrails")])
    return []


def hosted(tool):
    return LeftOut(getattr(tool, "name", type(tool).__name__), "it is a hosted tool, not a function")


def enclosed_function(invoke, depth=3):
    """Older versions keep the decorated function only in a closure."""
    invoke = getattr(invoke, "_invoke_tool_impl", invoke)
    if not inspect.isfunction(invoke) or invoke.__module__ != "agents.tool" or depth == 0:
        return None
    enclosed = inspect.getclosurevars(invoke).nonlocals
    inner = (enclosed_function(each, depth - 1) for each in enclosed.values())
    return enclosed.get("the_func") or next(filter(None, inner), None)


def tool_of(tool):
    is_agent = getattr(tool, "_is_agent_tool", False)
    function = None if is_agent else enclosed_function(tool.on_invoke_tool)
    marked = MarkedTool("the OpenAI Agents SDK", tool, function, tool.name, tool.description)
    marked.timeout = getattr(tool, "timeout_seconds", None)
    marked.guards += options_set(tool, "tool_input_guardrails", "tool_output_guardrails")
    is_enabled, needs_approval = getattr(tool, "is_enabled", True), getattr(tool, "needs_approval", False)
    marked.is_disabled, marked.needs_approval = not is_enabled, bool(needs_approval)
    if callable(is_enabled):
        marked.guards.append("is_enabled")
    if callable(needs_approval):
        marked.notes.append("its needs_approval function does not run here, so every call needs approval")
    return marked
