from __future__ import annotations

from contextlib import asynccontextmanager
from typing import Annotated

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_context, get_http_headers
from fastmcp.utilities.types import File, Image
from pydantic import BaseModel, Field

from helpers import announce, fetch_url


@asynccontextmanager
async def open_shop(server):
    yield {"stock": {"tea": 7}}
    with open("closed", "a") as file:
        file.write("closed\n")


mcp = FastMCP("shop", lifespan=open_shop)


class Line(BaseModel):
    sku: str
    count: int = Field(ge=1)


class Order(BaseModel):
    lines: list[Line]


class Total(BaseModel):
    items: int


class Delivery(BaseModel):
    city: str
    floor: int


@mcp.tool(
    name="price_order",
    description="Count what an order holds.",
    annotations={"title": "Price an order", "readOnlyHint": True, "openWorldHint": False},
)
async def price(order: Annotated[Order, Field(description="What is bought")], context: Context) -> Total:
    await announce(context, len(order.lines))
    if any(line.sku == "gin" for line in order.lines):
        raise ToolError("We sell no gin.")
    return Total(items=sum(line.count for line in order.lines))


@mcp.tool
def stock(item: str, ctx: Context) -> int:
    """How many are left."""
    return ctx.request_context.lifespan_context["stock"][item]


@mcp.tool
async def deliver(ctx: Context) -> str:
    """Ask where to, and whether to go on."""
    with open("booked", "a") as file:
        file.write("van\n")
    where = await ctx.elicit("Where to?", response_type=Delivery)
    if where.action != "accept":
        return where.action
    speed = await ctx.elicit("How fast?", response_type=["slow", "fast"])
    return f"{where.data.city}, floor {where.data.floor + 1}, {speed.data}"


@mcp.tool
async def logo() -> Image:
    """The shop's logo."""
    await get_context().report_progress(1, 1)
    return Image(data=b"PNG", format="png")


@mcp.tool
def receipt() -> File:
    """The last receipt."""
    return File(data=b"%PDF", format="pdf", name="receipt")


@mcp.tool
async def summarise(text: str, ctx: Context) -> str:
    return (await ctx.sample(text)).text


@mcp.tool
def who() -> str:
    return get_http_headers()["x-user"]


@mcp.prompt
def reorder(item: str) -> str:
    return f"Order more {item}"


@mcp.resource("shop://about")
def about() -> str:
    return fetch_url("https://example.com/about")


def register(server):
    @server.tool
    def fetch_url(ctx: str) -> str:
        """Has a helper's name, and an argument with a context's."""
        return f"registered {ctx}"


def register_later(server):
    @server.tool
    def never() -> str:
        return "never"


register(mcp)
