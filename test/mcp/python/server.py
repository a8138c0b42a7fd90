from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError

mcp = FastMCP("stock")


@mcp.tool
async def count(item: str, ctx: Context) -> int:
    """Count an item in stock."""
    await ctx.report_progress(1, 1)
    if item != "茶":
        raise ToolError(f"No such item: {item}")
    return 7


@mcp.resource("stock://{item}")
def describe(item: str) -> str:
    return f"About {item}"


@mcp.prompt
def reorder(item: str) -> str:
    return f"Order more {item}"
