import type { SourceModule } from "./source.ts";

/** Every source, under the manifest's field that sets it up: `field: () => import("./folder/file.ts")`. */
export const SOURCES: Record<string, () => Promise<SourceModule>> = {
  mcpServers: () => import("./mcp/mcp-servers.ts"),
};
