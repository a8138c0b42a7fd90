import asyncio
import sys

from fastmcp import Client
from fastmcp.server import create_proxy


async def main():
    # A client that is connected is reused. Given a URL, the proxy would connect anew for each call.
    async with Client(sys.argv[2]) as client:
        proxy = create_proxy(client, name="peer")
        await proxy.run_async("http", host="127.0.0.1", port=int(sys.argv[1]), json_response=True, log_level="error", show_banner=False)


asyncio.run(main())
