import { expect, test } from "vitest";
import { open } from "../support/project.ts";
import { withPacks } from "./pack-project.ts";

const running = (...command) => [{ command, languages: { ".ts": "typescript" } }];
const withServers = (servers) =>
  withPacks(["lsp"], { overrides: { lsp: { config: { servers } } } }, { "workspace/main.ts": "export {};" });

test.each([
  [undefined, "No language server is set"],
  [running("no-such-program"), "cannot be started (ENOENT)"],
  [running(process.execPath, "-e", ""), "has ended"],
])("with servers %j the answer is LSP_UNAVAILABLE", async (servers, cause) => {
  const { skills, logs } = await open(withServers(servers));
  const { error } = await skills.call("lsp", { operation: "diagnostics", path: "main.ts" });
  expect(error.message).toMatch(/^LSP_UNAVAILABLE: /);
  expect(error.message).toContain(cause);
  expect(logs).toEqual([]);
});
