import sys

from fastmcp import FastMCP

server = FastMCP("peer")


@server.tool
async def add(a: int, b: int) -> dict:
    return {"sum": a + b}


server.run(transport="http", host="127.0.0.1", port=int(sys.argv[1]), json_response=True, log_level="error", show_banner=False)
