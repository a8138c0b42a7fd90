"""Makes the functions that read an MCP server's request fail. With no request they give nothing, and a guard may take that for consent."""

import importlib
import inspect
import sys
import types

# By a module that shows the framework to be loaded: where its getters are, and their names.
GETTERS = {
    "fastmcp.tools": ("fastmcp.server.dependencies", "get_http_headers", "get_http_request", "get_access_token"),
    "mcp.server.lowlevel": ("mcp.server.auth.middleware.auth_context", "get_access_token"),
}


class NoRequest(BaseException):
    """Not an Exception, so that a guard's `except Exception` does not let the call through."""


def forward(*args, _checked, **options):
    return _checked(*args, **options)


def refuse(getter):
    original = types.FunctionType(getter.__code__, getter.__globals__, getter.__name__, getter.__defaults__)
    original.__kwdefaults__ = getter.__kwdefaults__

    def checked(*args, **options):
        caller = sys._getframe(2).f_globals.get("__name__", "")
        # The framework's own client asks too, and must work in a tool.
        if caller.partition(".")[0] in ("fastmcp", "mcp"):
            return original(*args, **options)
        raise NoRequest(f"This tool uses {getter.__name__}, which does not exist here. Use ctx.caller, or mount its server.")

    # In place, since modules have already imported the function by name.
    getter.__code__, getter.__defaults__, getter.__kwdefaults__ = forward.__code__, None, {"_checked": checked}


def refuse_request_getters():
    for telltale, (home, *names) in GETTERS.items():
        try:
            module = importlib.import_module(home) if telltale in sys.modules else None
        except ImportError:
            # An early version has no such module.
            continue
        for getter in filter(None, (getattr(module, name, None) for name in names)):
            refuse(inspect.unwrap(getter))
