import sys

from fastmcp.server import create_proxy

proxy = create_proxy(sys.argv[2], name="peer")
proxy.run(transport="http", host="127.0.0.1", port=int(sys.argv[1]), json_response=True, log_level="error", show_banner=False)
