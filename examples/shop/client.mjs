// client.mjs
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, token] = process.argv.slice(2);
const requestInit = { headers: { authorization: `Bearer ${token}` } };
const client = new Client({ name: "shop-client", version: "1.0.0" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));

const { tools } = await client.listTools();
console.log(tools.map(({ name }) => name).join(" "));
const { content } = await client.callTool({ name: "my_orders" });
console.log(content[0].text);
await client.close();
