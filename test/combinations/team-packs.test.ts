// A pack under a prefix, in a base manifest, while the secrets of its connections are rotated.
import Database from "libsql";
import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { eventually, object, skill } from "../support/project.ts";
import { ended, serveTeam, TEXT, teamProject } from "./team.ts";

const FOR_TENANT = { parameters: object({ org: TEXT }), bind: { org: "{{caller.claims.org}}" } };
const post = (name, fields) =>
  skill(name, { ...FOR_TENANT, http: { connection: "api", method: "POST", url: `/{{args.org}}/${name}` }, ...fields });

const PACK = {
  connections: { api: { http: { baseUrl: "http://127.0.0.1:9" } }, db: { sql: "sqlite:theirs.db" } },
  skills: [
    post("hold", { aliases: ["grab"] }),
    post("release"),
    skill("confirm", { entry: "confirm.mjs", uses: ["hold"], asks: true }),
    skill("order", {
      steps: [
        { id: "held", skill: "grab", undo: { skill: "release" } },
        { id: "ok", approval: true },
      ],
    }),
    skill("export", {
      ...FOR_TENANT,
      sql: { connection: "db", as: "csv", query: "select item from orders where org = {{args.org}}" },
    }),
    skill("show", {
      parameters: object({ file: { type: "string", format: "file" } }, ["file"]),
      command: { argv: ["tail", "-n", "1", "{{args.file}}"] },
    }),
  ],
};
const CONFIRM = `export const run = async (_, ctx) => [await ctx.call("hold"), await ctx.ask("Sure?"), await ctx.call("grab")];`;

async function team() {
  const api = await mockServer(({ url, headers }) => `${url} ${headers.authorization.slice(-3)}`);
  const base = {
    include: [
      { from: "vendor/pack.json", prefix: "eu_", connections: { api: "erp", db: "shop" } },
      { from: "skill-dispatcher/registry/saved.json", prefix: "code_" },
    ],
    connections: {
      erp: { http: { baseUrl: "http://127.0.0.1:9", headers: { authorization: "Bearer {{env.ERP}}" } } },
      shop: { sql: "{{env.SHOP}}" },
    },
  };
  const place = teamProject(base, {
    over: { connections: { erp: { http: { baseUrl: api.url } } } },
    files: { "vendor/pack.json": PACK, "vendor/confirm.mjs": CONFIRM },
    secrets: { ERP: "erp-token-old", SHOP: "sqlite:old.db" },
  });
  return { ...(await serveTeam(place)), api };
}

test("a handler that waits and an undo go on with the rotated token, each for its own tenant", async () => {
  const { acme, globex, root, api, rotate } = await team();
  const [asking, ordering] = [(await acme.call("eu_confirm")).job, (await globex.call("eu_order")).job];
  await rotate({ ERP: "erp-token-new" });
  await eventually(async () => expect((await acme.call("eu_hold")).result).toBe("/acme/hold new"));
  await eventually(async () => expect((await acme.call("eu_release")).result).toBe("/acme/release new"));

  expect((await globex.post(`/jobs/${asking.id}/answer`, { answer: "no" })).status).toBe(404);
  await acme.post(`/jobs/${asking.id}/answer`, { answer: "yes" });
  expect((await ended(acme, asking)).result).toEqual(["/acme/hold old", "yes", "/acme/hold new"]);
  await root.post(`/jobs/${ordering.id}/deny`);
  expect((await ended(globex, ordering)).state).toBe("denied");
  const sent = api.requests.filter(({ url }) => url.startsWith("/globex"));
  expect(sent.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ["/globex/hold", "Bearer erp-token-old"],
    ["/globex/release", "Bearer erp-token-new"],
  ]);
});

test("a tenant keeps its files and saved skills when its key and the database's URL are rotated", async () => {
  const { acme, globex, as, path, rotate } = await team();
  for (const name of ["old", "new"]) {
    const db = new Database(path(`${name}.db`));
    db.exec(`create table orders (org, item); insert into orders values ('acme', '${name} tea'), ('globex', 'rice')`);
    db.close();
  }
  const code = "return (await skills.eu_show({ file: await skills.eu_export({}) })).trim()";
  await acme.call("code_save_skill", { name: "last_item", description: "Name the last item", code });
  const { result: file } = await acme.call("eu_export");
  await rotate({ ACME: "another-key", SHOP: "sqlite:new.db" });
  const renewed = as("another-key");

  await eventually(async () => expect((await renewed.call("last_item")).result).toBe("new tea"));
  expect((await renewed.call("eu_show", { file })).result).toBe("old tea\r\n");
  expect((await acme.get("/skills")).status).toBe(401);
  expect((await globex.call("last_item")).error.code).toBe("UNKNOWN_TOOL");
  expect((await globex.call("eu_show", { file })).error.code).toBe("INVALID_ARGS");
});

test("a call that waits cannot be approved once its pack is mapped to another connection", async () => {
  const api = await mockServer(() => "paid");
  const place = teamProject(
    {
      include: [{ from: "pack.json", prefix: "eu_", connections: { api: "north" } }],
      connections: {
        north: { http: { baseUrl: `${api.url}/north` } },
        south: { http: { baseUrl: `${api.url}/south` } },
      },
    },
    { files: { "pack.json": { skills: [post("pay", { approval: true })] } } },
  );
  const { acme, root, skills } = await serveTeam(place);
  const { job } = await acme.call("eu_pay");
  place.save({
    extends: "registry/base.json",
    include: [{ from: "pack.json", prefix: "eu_", connections: { api: "south" } }],
  });
  await skills.reload();
  await eventually(async () => expect((await root.get(`/jobs/${job.id}`)).body.job.isOutdated).toBe(true));
  expect((await root.post(`/jobs/${job.id}/approve`)).body.error.code).toBe("CONFLICT");
  expect(api.requests).toEqual([]);
});
