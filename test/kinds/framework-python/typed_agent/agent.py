from pydantic_ai import Agent, BinaryContent, FunctionToolset, ModelRetry, RunContext

files = FunctionToolset()
admin = FunctionToolset()
agent = Agent(toolsets=[files.prefixed("files").approval_required(), admin.filtered(lambda ctx, tool: False)])


@agent.tool
def roll(run: RunContext[str], sides: int) -> str:
    """Roll a die."""
    if sides < 2:
        raise ModelRetry("A die has two sides or more.")
    return f"{run.tool_name} {sides}"


@agent.tool_plain(requires_approval=True)
def pay(amount: int) -> int:
    """Pay an amount."""
    return amount


@agent.tool_plain
def chart() -> BinaryContent:
    """Draw a chart."""
    return BinaryContent(b"PNG", media_type="image/png")


@agent.tool
def player(ctx: RunContext[str]) -> str:
    """Name the player."""
    return ctx.deps


@files.tool_plain
def erase(path: str) -> str:
    """Erase a file."""
    return path


@admin.tool_plain
def promote(user: str) -> str:
    """Promote a user."""
    return user
