"""Tools that were written for another framework. Nothing here imports a framework that the module has not loaded."""

import sys

PACKAGES = ("fastmcp", "mcp", "mcp_types", "langchain", "langchain_core", "langgraph", "agents", "pydantic_ai")
# A project may well have a package of its own named `agents` or `mcp`, so each is known by one of its modules.
TELLTALE_MODULES = (
    "fastmcp.tools",
    "mcp.server.lowlevel",
    "langchain_core.tools",
    "langgraph.types",
    "agents.function_schema",
    "pydantic_ai.tools",
)
EXPECTED_ERRORS = ("ToolError", "ToolException", "ModelRetry", "ToolFailed", "McpError", "MCPError")


def is_any_loaded():
    return any(name in sys.modules for name in TELLTALE_MODULES)


def package_of(kind):
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def is_subclass(kind, package, *names):
    """By name, since classes move between a framework's modules from one version to the next."""
    return isinstance(kind, type) and any(each.__name__ in names and package_of(each) == package for each in kind.__mro__)


def is_a(value, package, *names):
    return is_subclass(type(value), package, *names)


def overridden(value, package, *methods):
    """Those of the methods that the value does not get from its framework."""
    return [name for name in methods if package_of(getattr(type(value), name)) != package]


def is_expected_error(error):
    return any(is_a(error, package, *EXPECTED_ERRORS) for package in PACKAGES)
