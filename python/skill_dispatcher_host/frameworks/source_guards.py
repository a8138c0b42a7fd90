"""Guards that only a module's source shows: those of a LangChain agent, and those that are set up when it runs as a program."""

import ast
import linecache
import os

from .langchain_guards import langchain_guards
from .sources import name_of

MCP_SERVERS = ["FastMCP", "the MCP SDK"]
HARMLESS_MIDDLEWARE = ("CORSMiddleware", "GZipMiddleware", "LoggingMiddleware", "TimingMiddleware", "ErrorHandlingMiddleware")
# By the name of a method or a keyword, the frameworks whose tools it guards.
LATE_GUARDS = {
    "add_middleware": MCP_SERVERS,
    "add_transform": MCP_SERVERS,
    "remove_tool": MCP_SERVERS,
    "approval_required": ["pydantic-ai"],
    "filtered": ["pydantic-ai"],
    "prepared": ["pydantic-ai"],
    "prepare_tools": ["pydantic-ai"],
    "input_guardrails": ["the OpenAI Agents SDK"],
    "output_guardrails": ["the OpenAI Agents SDK"],
}


def runs_later(node):
    is_main = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    return is_main or isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))


def is_method_call(node, *names):
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in names


def is_harmless(node):
    added = node.args[0] if is_method_call(node, "add_middleware") and node.args else None
    return name_of(getattr(added, "func", added)) in HARMLESS_MIDDLEWARE


def source_guards(module, servers, tool_names):
    """Each applies to all tools of its frameworks. `servers` names the module's variables that hold an MCP server."""
    tree = ast.parse("".join(linecache.getlines(module.__file__)))

    def place_of(node):
        return f"({os.path.basename(module.__file__)}, line {node.lineno})"

    yield from langchain_guards(tree, tool_names)
    for node in (inner for outer in ast.walk(tree) if runs_later(outer) for inner in ast.walk(outer)):
        name = name_of(node.func) if is_method_call(node, *LATE_GUARDS) else isinstance(node, ast.keyword) and node.arg
        if name in LATE_GUARDS and not is_harmless(node):
            yield {"frameworks": LATE_GUARDS[name], "guard": f"{name} {place_of(node)}"}
        elif is_method_call(node, "disable", "enable") and name_of(node.func.value) in servers:
            yield {"frameworks": MCP_SERVERS, "guard": f"{node.func.attr} {place_of(node)}"}
        elif is_method_call(node, "run", "http_app") and any(each.arg == "middleware" for each in node.keywords):
            yield {"frameworks": MCP_SERVERS, "guard": f"the middleware {place_of(node)}"}
