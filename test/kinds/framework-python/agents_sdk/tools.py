from agents import RunContextWrapper, ToolGuardrailFunctionOutput, function_tool, tool_input_guardrail
from agents.tool_context import ToolContext


@tool_input_guardrail
def _refuse(data):
    return ToolGuardrailFunctionOutput.reject_content("No.")


@function_tool(name_override="add_up", description_override="Add numbers.")
def add(call: ToolContext, numbers: list[int]) -> str:
    return f"{call.tool_name}: {sum(numbers)}"


@function_tool(needs_approval=True)
async def refund(amount: int) -> int:
    """Refund an amount."""
    return amount


@function_tool(is_enabled=False)
def retired() -> str:
    """No longer offered."""
    return "ran"


@function_tool(is_enabled=lambda context, agent: False, tool_input_guardrails=[_refuse])
def wipe() -> str:
    """Wipe all."""
    return "wiped"


@function_tool
def user(wrapper: RunContextWrapper[dict]) -> str:
    """Name the user."""
    return wrapper.context["user"]
