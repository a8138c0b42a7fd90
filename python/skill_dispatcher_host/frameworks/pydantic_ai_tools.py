"""Reads pydantic-ai's agents, toolsets and tools."""

from ..hints import inspect_signature, takes_any_keyword
from . import is_a, overridden
from .marked_tool import LeftOut, MarkedTool, guarded, options_set, tools_among

HARMLESS_WRAPPERS = ("SetMetadataToolset", "IncludeReturnSchemasToolset", "DeferredLoadingToolset")
HARMLESS_CAPABILITIES = ("ToolSearch", "PendingMessageDrainCapability", "Instrumentation", "Thinking", "WebSearch", "WebFetch")


def read(value):
    if is_a(value, "pydantic_ai", "Tool"):
        return [tool_of(value)]
    if is_a(value, "pydantic_ai", "Agent"):
        return read_agent(value)
    return read_toolset(value) if is_a(value, "pydantic_ai", "AbstractToolset") else []


def read_agent(agent):
    toolsets = [agent._function_toolset, *agent._user_toolsets]
    toolsets += [*getattr(agent, "_dynamic_toolsets", ()), *getattr(agent, "_cap_toolsets", ())]
    capabilities = [type(each).__name__ for each in getattr(getattr(agent, "_root_capability", None), "capabilities", ())]
    guards = [f"the capability {name}" for name in capabilities if name not in HARMLESS_CAPABILITIES]
    if getattr(agent, "_prepare_tools", None):
        guards.append("prepare_tools")
    return guarded((each for toolset in toolsets for each in read_toolset(toolset)), guards)


def read_toolset(toolset):
    kind = type(toolset).__name__
    if is_a(toolset, "pydantic_ai", "FunctionToolset"):
        guards = [f"{kind}.{name}" for name in overridden(toolset, "pydantic_ai", "call_tool", "get_tools")]
        return guarded(map(tool_of, toolset.tools.values()), guards)
    if is_a(toolset, "pydantic_ai", "CombinedToolset"):
        return [each for inner in toolset.toolsets for each in read_toolset(inner)]
    if not is_a(toolset, "pydantic_ai", "WrapperToolset"):
        return [LeftOut(kind, "the tools of this toolset are known only while an agent runs")]
    found = read_toolset(toolset.wrapped)
    for tool in tools_among(found):
        if kind == "PrefixedToolset":
            tool.name = f"{toolset.prefix}_{tool.name}"
        elif kind == "RenamedToolset":
            tool.name = next((new for new, old in toolset.name_map.items() if old == tool.name), tool.name)
        elif kind == "ApprovalRequiredToolset":
            tool.needs_approval = True
            tool.notes.append("its toolset asks for approval, so every call needs it here")
        elif kind not in HARMLESS_WRAPPERS:
            tool.guards.append(f"a {kind}")
    return found


def is_from_schema(tool):
    """Only a tool from `Tool.from_schema` accepts what is no dict. Any other has hints, by which its arguments are converted."""
    try:
        tool.function_schema.validator.validate_python(None)
    except Exception:
        return False
    return True


def tool_of(tool):
    marked = MarkedTool(
        "pydantic-ai",
        tool,
        tool.function,
        tool.name,
        tool.description,
        annotations=getattr(tool, "annotations", None),
        timeout=getattr(tool, "timeout", None),
        takes_context_first=tool.takes_ctx,
        needs_approval=getattr(tool, "requires_approval", False),
        guards=options_set(tool, "prepare", "args_validator"),
    )
    if getattr(tool, "ui_visibility", None) not in (None, "public"):
        marked.guards.append("ui_visibility")
    if takes_any_keyword(inspect_signature(tool.function)) and is_from_schema(tool):
        marked.arguments = tool.function_schema.json_schema
    return marked
