// Prints the tools that the protocol's own SDK lists: `node - TRANSPORT ADDRESS|COMMAND...`.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

/**
 * @param {string[]} words
 * @returns {import("@modelcontextprotocol/sdk/shared/transport.js").Transport}
 */
function transport([kind, target, ...args]) {
  if (kind === "http") return new StreamableHTTPClientTransport(new URL(target));
  if (kind === "sse") return new SSEClientTransport(new URL(target));
  return new StdioClientTransport({ command: target, args, stderr: "ignore" });
}

const client = new Client({ name: "reference", version: "1" });
await client.connect(transport(process.argv.slice(2)));
/** @type {Record<string, number>} */
const sizes = {};
/** @type {string | undefined} */
let cursor;
do {
  const page = await client.listTools({ cursor });
  for (const tool of page.tools) sizes[tool.name] = Buffer.byteLength(JSON.stringify(tool));
  cursor = page.nextCursor;
} while (cursor);
await client.close();
console.log(JSON.stringify(sizes));
