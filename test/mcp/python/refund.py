"""Takes a refund to its result as a model would, with the official client. Usage: refund.py <url>"""

import asyncio
import json
import re
import sys

from mcp import Client


async def main(url):
    async with Client(url) as client:
        held = await client.call_tool("refund", {"amount": 5})
        tool, args = re.search(r"call (\w+) with (\{.*?\})", held.content[0].text).groups()
        assert tool in [listed.name for listed in (await client.list_tools()).tools]
        result = await client.call_tool(tool, json.loads(args))
        print(json.dumps(result.structured_content))


asyncio.run(main(sys.argv[1]))
