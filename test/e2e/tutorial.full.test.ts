import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, installedProject, readPage, terminalIn } from "../support/docs.ts";
import { calls, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { freePort } from "../support/free-port.ts";
import { cli, spawnServer } from "../support/project.ts";

const TUTORIAL = readPage("docs/start/tutorial.md");

async function startIssuer(place) {
  const issuer = spawn(process.execPath, ["issuer.mjs"], { cwd: place.root });
  onTestFinished(() => issuer.kill());
  await once(issuer.stdout, "data");
}

test("the tutorial works from an empty folder, and ends with a project that passes check --strict", async () => {
  const model = await scriptedModel(({ body }) =>
    body.messages.at(-1).role === "tool" ? says("已经退款了。") : calls(toolCall("my_orders", {})),
  );
  const place = installedProject();
  const type = terminalIn(place, model.env, spawnServer);
  for (const { language, path, body } of blocksOf(TUTORIAL.replaceAll(":4000", `:${await freePort()}`))) {
    if (path) place.write(path, body);
    if (body === "node issuer.mjs\n") await startIssuer(place);
    if (language === "console") await type(body);
  }
  expect(await cli(["check", "--strict", "--connect"], { cwd: place.root, env: model.env })).toMatchObject({ code: 0 });
}, 90_000);
