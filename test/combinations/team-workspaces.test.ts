// Each tenant has a workspace, and what one does there costs no other anything.
import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { serveTeam, teamProject } from "./team.ts";

test("a tenant's backups push out only its own", async () => {
  const { acme, globex, root, path, write, read } = await serveTeam(
    teamProject({ include: ["skill-dispatcher/registry/files.json"] }),
  );
  const replace = async (caller, content) => (await caller.call("write_file", { path: "a", content })).result.backup;
  const backUp = (caller, content) => replace(caller, content).then(() => replace(caller, "next"));
  const backups = [await backUp(acme, "acme's"), await backUp(root, "shared"), await backUp(globex, "globex's")];
  const [acmes, shared, oldest] = backups.map((backup) => `.data/${backup}`);
  const folder = dirname(dirname(oldest));
  for (let index = 0; index < 500; index++) write(`${dirname(oldest)}-${index}/a`, "");
  await replace(globex, "last");
  expect([read(acmes), read(shared), existsSync(path(oldest))]).toEqual(["acme's", "shared", false]);
  expect(readdirSync(path(folder))).toHaveLength(500);
});
