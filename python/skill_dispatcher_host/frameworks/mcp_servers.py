"""Reads the servers of FastMCP 2, 3 and 4, and of the MCP SDK 1 and 2."""

import asyncio
import sys

from . import is_a, package_of
from .marked_tool import LeftOut, MarkedTool, guarded, options_set, tools_among

# The frameworks' own middleware that refuses no call.
HARMLESS_MIDDLEWARE = ("dereference", "logging", "timing", "error_handling", "caching", "ping", "_otel", "request_state")


def is_server(value):
    return is_a(value, "fastmcp", "FastMCP") or is_a(value, "mcp", "FastMCP", "MCPServer", "Server")


def read(value):
    if is_a(value, "fastmcp", "FastMCP"):
        return read_provider(value) if hasattr(value, "providers") else read_fastmcp_2(value)
    if is_a(value, "mcp", "FastMCP", "MCPServer"):
        return with_server(value, [*(tool_of("the MCP SDK", tool) for tool in value._tool_manager.list_tools()), *others_of(value)])
    if is_a(value, "mcp", "Server"):
        return [LeftOut(value.name, "it is a low-level server, whose tools are no functions. Mount it instead")]
    return []


def read_unregistered(value):
    """A tool that is marked for a server in another file to add."""
    if is_a(value, "fastmcp", "Tool"):
        return [fastmcp_tool(value)]
    if type(value).__name__ == "function" and is_a(getattr(value, "__fastmcp__", None), "fastmcp", "ToolMeta"):
        from fastmcp.server.providers import LocalProvider

        provider = LocalProvider()
        provider.add_tool(value)
        return read_provider(provider)
    return []


def tool_of(framework, tool):
    schema = getattr(tool, "output_schema", None)
    return MarkedTool(
        framework,
        tool,
        getattr(tool, "fn", None),
        tool.name,
        tool.description,
        title=getattr(tool, "title", None) or getattr(getattr(tool, "annotations", None), "title", None),
        annotations=getattr(tool, "annotations", None),
        timeout=getattr(tool, "timeout", None),
        shown=tool.parameters.get("properties", {}),
        checks_result=schema is not None,
    )


def fastmcp_tool(tool):
    marked = tool_of("FastMCP", tool)
    marked.guards += options_set(tool, "auth")
    marked.is_disabled = not is_enabled(tool)
    if "model" not in ((getattr(tool, "meta", None) or {}).get("ui") or {}).get("visibility", ["model"]):
        marked.guards.append("a visibility that hides it from models")
    if is_a(tool, "fastmcp", "TransformedTool"):
        marked.problems.append("it is a transformation of another tool")
    return marked


def is_enabled(tool):
    visibility = sys.modules.get("fastmcp.server.transforms.visibility")
    return visibility.is_enabled(tool) if visibility else getattr(tool, "enabled", True)


def left_out(kind, component):
    return LeftOut(component.name, f"it is a {kind}, not a tool", getattr(component, "fn", None))


def others_of(server):
    resources = server._resource_manager
    return [
        *(left_out("prompt", each) for each in server._prompt_manager._prompts.values()),
        *(left_out("resource", each) for each in [*resources._resources.values(), *resources._templates.values()]),
    ]


def is_harmless(middleware):
    kind = type(middleware)
    return package_of(kind) in ("fastmcp", "mcp") and kind.__module__.rpartition(".")[2] in HARMLESS_MIDDLEWARE


def lifespan_of(server):
    if is_a(server, "mcp", "FastMCP", "MCPServer"):
        lifespan = server.settings.lifespan
    elif hasattr(server, "_lifespan"):
        lifespan = server._lifespan
    else:
        low_level = server._mcp_server
        return (lambda: low_level.lifespan(low_level)) if getattr(server, "_has_lifespan", True) else None
    is_default = lifespan is None or getattr(lifespan, "__name__", "") == "default_lifespan"
    return None if is_default else lambda: lifespan(server)


def with_server(server, found):
    """Adds what a server does for all its tools."""
    has_auth = getattr(server, "auth", None) or getattr(server, "_token_verifier", None)
    middleware = [each for each in getattr(server, "middleware", ()) if not is_harmless(each)]
    guards = ["its server's auth"] if has_auth else []
    guards += [f"the middleware {getattr(each, '__name__', type(each).__name__)}" for each in middleware]
    guards += [f"the extension {type(each).__name__}" for each in sdk_interceptors(server)]
    lifespan = lifespan_of(server)
    masks_errors = getattr(server, "_mask_error_details", None) or getattr(getattr(server, "_tool_manager", None), "mask_error_details", None)
    for tool in tools_among(found):
        if lifespan or not tool.lifespans:
            tool.lifespans[server] = lifespan
        if masks_errors:
            tool.notes.append("mask_error_details does not apply here, so a caller may read the text of an exception")
    return guarded(found, guards)


def sdk_interceptors(server):
    extensions = getattr(server, "_extensions", ())
    extensions = extensions.values() if isinstance(extensions, dict) else extensions
    return [each for each in extensions if package_of(getattr(each, "intercept_tool_call", each)) not in ("mcp", "fastmcp", "fastmcp_tasks")]


def read_fastmcp_2(server):
    found = others_of(server)
    for name, tool in server._tool_manager._tools.items():
        found.append(fastmcp_tool(tool))
        found[-1].name = name
    for mounted in getattr(server, "_mounted_servers", None) or getattr(server._tool_manager, "_mounted_servers", ()):
        inner = read_fastmcp_2(mounted.server)
        for tool in tools_among(inner):
            prefixed = f"{mounted.prefix}_{tool.name}" if mounted.prefix else tool.name
            tool.name = (getattr(mounted, "tool_names", None) or {}).get(tool.name, prefixed)
        found += inner
    if is_a(server, "fastmcp", "FastMCPProxy"):
        found.append(LeftOut(server.name, "it is a proxy. Mount the server behind it instead"))
    for tool in tools_among(found):
        if hasattr(server, "_should_enable_component") and not server._should_enable_component(tool.source):
            tool.is_disabled = True
        if tool.name in getattr(server._tool_manager, "transformations", ()):
            tool.problems.append("its server transforms it")
    return with_server(server, found)


def read_provider(provider):
    """Walks the providers itself, since listing a proxy's tools would connect to its server."""
    if is_a(provider, "fastmcp", "LocalProvider"):
        found = read_components(list(provider._components.values()))
    elif is_a(provider, "fastmcp", "FastMCPProvider"):
        found = read_provider(provider.server)
    elif is_a(provider, "fastmcp", "_WrappedProvider"):
        found = read_provider(provider._inner)
    elif is_a(provider, "fastmcp", "AggregateProvider"):
        found = [each for inner in provider.providers for each in read_provider(inner)]
    else:
        return [LeftOut(type(provider).__name__, "the tools of this provider are no functions. Mount the server instead")]
    for transform in provider.transforms:
        apply_transform(transform, tools_among(found))
    return with_server(provider, found) if is_server(provider) else found


def read_components(components):
    from fastmcp.utilities.versions import version_sort_key

    tools = sorted((each for each in components if is_a(each, "fastmcp", "Tool")), key=version_sort_key)
    newest = {tool.name: tool for tool in tools}
    found = []
    for each in components:
        if not is_a(each, "fastmcp", "Tool"):
            found.append(left_out("prompt" if is_a(each, "fastmcp", "Prompt") else "resource", each))
        elif newest[each.name] is each:
            found.append(fastmcp_tool(each))
        else:
            found.append(LeftOut(each.name, f"version {each.version} is not its newest", getattr(each, "fn", None)))
    return found


def apply_transform(transform, tools):
    loop = asyncio.new_event_loop()
    try:
        for tool in tools:
            listed = loop.run_until_complete(transform.list_tools([tool.source]))
            same = next((each for each in listed if getattr(each, "fn", None) is tool.function), None)
            if same is None:
                tool.problems.append(f"its server's {type(transform).__name__} hides or changes it")
                continue
            tool.source, tool.name, tool.is_disabled = same, same.name, not is_enabled(same)
            if package_of(type(transform)) != "fastmcp":
                tool.guards.append(f"the transform {type(transform).__name__}")
    finally:
        loop.close()
