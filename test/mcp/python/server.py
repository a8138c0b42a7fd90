from typing import Annotated

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from pydantic import Field

mcp = FastMCP("stock")


@mcp.tool
async def count(item: str, ctx: Context) -> int:
    """Count an item in stock."""
    await ctx.report_progress(1, 1)
    if item != "茶":
        raise ToolError(f"No such item: {item}")
    return 7


@mcp.tool
def next_id(id: int, step: Annotated[int, Field(le=2**63 - 1)] = 1) -> int:
    return id + step


@mcp.tool
async def order(ctx: Context) -> str:
    count = await ctx.elicit("How many?", int)
    return f"{count.data} ordered"


@mcp.resource("stock://{item}")
def describe(item: str) -> str:
    return f"About {item}"


@mcp.prompt
def reorder(item: str) -> str:
    return f"Order more {item}"
