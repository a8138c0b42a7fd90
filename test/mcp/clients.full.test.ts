import { expect, test } from "vitest";
import { mcpClient } from "../support/mcp.ts";
import { project, serve, skill } from "../support/project.ts";

test("stock clients can read 10,000 tools", async () => {
  const served = await serve(
    project(
      Array.from({ length: 10_000 }, (_, index) => skill(`s${index}`, { entry: "a.mjs" })),
      { "a.mjs": "" },
    ),
  );
  for (const kind of ["1.x", "2026"])
    expect(new Set((await (await mcpClient(kind, served)).list()).map(({ name }) => name)).size).toBe(10_000);
});
