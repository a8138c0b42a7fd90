// mcp-go, stateless, with no schema validation and no log.
package main

import (
	"context"
	"log"
	"os"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func add(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return mcp.NewToolResultStructuredOnly(map[string]float64{"sum": call.GetFloat("a", 0) + call.GetFloat("b", 0)}), nil
}

func main() {
	peer := server.NewMCPServer("peer", "1")
	peer.AddTool(mcp.NewTool("add", mcp.WithNumber("a", mcp.Required()), mcp.WithNumber("b", mcp.Required())), add)
	log.Fatal(server.NewStreamableHTTPServer(peer, server.WithStateLess(true)).Start("127.0.0.1:" + os.Args[1]))
}
