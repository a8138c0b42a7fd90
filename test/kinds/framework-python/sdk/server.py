from contextlib import asynccontextmanager

from pydantic import BaseModel

try:
    from mcp.server.mcpserver import Context, Image, MCPServer
except ImportError:
    from mcp.server.fastmcp import Context, FastMCP as MCPServer, Image
from mcp.types import CallToolResult, TextContent, ToolAnnotations


@asynccontextmanager
async def lifespan(server):
    yield "the table by the window"


server = MCPServer("tables", lifespan=lifespan)


class Party(BaseModel):
    people: int


@server.tool(title="Reserve", annotations=ToolAnnotations(destructiveHint=False, idempotentHint=True))
async def reserve(session: Context) -> str:
    """Reserve a table."""
    await session.log("info", "asking")
    party = await session.elicit("How many?", Party)
    return f"{session.request_context.lifespan_context} for {party.data.people}"


@server.tool(name="plan")
def show():
    """Show the room."""
    return ["The room:", Image(data=b"PNG", format="png")]


@server.tool(name="close")
def show() -> CallToolResult:
    """Close the room."""
    return CallToolResult(content=[TextContent(type="text", text="It is in use.")], isError=True)
