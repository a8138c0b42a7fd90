import Sqlite from "libsql";
import { expect } from "vitest";
import { calls, mockServer, says, scriptedModel, toolCall } from "../support/endpoints.ts";
import { tokenIssuer } from "../support/issuer.ts";
import { ANY_ARGS, eventually, object, project, serve, skill } from "../support/project.ts";
import { SECRET } from "../triggers/support.ts";

export const TEXT = { type: "string" };
export const PIN = "zq-7391-pin-xk";
export const WITH_PIN = object({ pin: { type: "string", writeOnly: true } }, ["pin"]);
export const BY_OWN_BOSS = { by: "{{approver.claims.org = caller.claims.org and approver.claims.role = 'boss'}}" };
export const HOLD = { id: "held", skill: "hold", undo: { skill: "release" } };

/** `meiAway` is the same user as `mei`, signed in for the other tenant. */
const USERS = {
  mei: { sub: "mei", org: "acme" },
  boss: { sub: "lan", org: "acme", role: "boss" },
  meiAway: { sub: "mei", org: "globex" },
  kai: { sub: "kai", org: "globex" },
  otherBoss: { sub: "yun", org: "globex", role: "boss" },
};

const TABLES = `
  create table holds (org text);
  create table sales (org text, total integer);
  with recursive n(i) as (select 1 union all select i + 1 from n where i < 1500)
    insert into sales select 'acme', 1 from n;
  insert into sales values ('globex', 7)`;

const forTenant = (name, sql, fields) =>
  skill(name, {
    parameters: object({ org: TEXT }),
    bind: { org: "{{caller.claims.org}}" },
    sql: { connection: "shop", ...sql },
    ...fields,
  });

const SKILLS = [
  forTenant("hold", { query: "insert into holds values ({{args.org}})" }),
  forTenant("release", { query: "delete from holds where org = {{args.org}}" }),
  forTenant("sales", { query: "select total from sales where org = {{args.org}}" }, { readOnly: true }),
  forTenant("export", { query: "select distinct org from sales where org = {{args.org}}", as: "csv" }),
  skill("post", { http: { connection: "erp", method: "POST", url: "/post" } }),
  skill("clerk", { agent: { instructions: "Make the calls" } }),
];

export const handler = (name, fields) => skill(name, { entry: `${name}.mjs`, parameters: ANY_ARGS, ...fields });

/** A message that has the scripted model make these calls, each a name and its arguments, and repeat their results. */
export const plan = (...wanted) => JSON.stringify(wanted);

function followPlan({ body: { messages } }) {
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  const [name, args = {}] = JSON.parse(messages.find(({ role }) => role === "user").content)[results.length] ?? [];
  return name ? calls(toolCall(name, args)) : says(results.join(" | "));
}

/** Two tenants who sign in, with a database, an API that takes each user's own token, an agent and saved skills. */
export async function tenants({ skills = [], packs = [], files = {}, env = {}, ...manifest } = {}) {
  const issuer = await tokenIssuer();
  const api = await mockServer(({ url, headers }, response) =>
    url === "/hang-up" ? response.destroy() : headers.authorization.split("-").at(-1),
  );
  const model = await scriptedModel(followPlan);
  const place = project(
    {
      include: ["saved", ...packs].map((pack) => `skill-dispatcher/registry/${pack}.json`),
      auth: issuer.auth(),
      connections: { shop: { sql: "sqlite:shop.db" }, erp: { http: { baseUrl: api.url, personalToken: true } } },
      skills: [...SKILLS, ...skills],
      ...manifest,
    },
    files,
  );
  const shop = new Sqlite(place.path("shop.db"), { timeout: 5000 });
  shop.exec(TABLES);
  const settings = { ...model.env, HOOK_SECRET: SECRET, SKILLS_API_KEY: "admin-key", ...env };

  async function start(changed = {}) {
    const served = await serve(place, { ...settings, ...changed });
    const users = Object.entries(USERS).map(async ([name, claims]) => [name, served.as(await issuer.sign(claims))]);
    return {
      ...served,
      ...Object.fromEntries(await Promise.all(users)),
      api,
      admin: served.as("admin-key"),
      holds: () => shop.prepare("select org from holds order by org").pluck().all(),
      restart: (next) => served.skills.close().then(() => start(next)),
    };
  }
  return start();
}

export const connect = (user, name) => user.request("PUT", "/accounts/erp", { token: `the-erp-token-of-${name}` });
export const startJob = async (user, name, args) => (await user.call(name, args, { prefer: "respond-async" })).job;
export const answer = (user, { id }, words) => user.post(`/jobs/${id}/answer`, { answer: words });

export const jobIn = (user, { id }, state) =>
  eventually(async () => {
    const { job } = (await user.get(`/jobs/${id}`)).body;
    expect(job.state).toMatch(state);
    return job;
  });

export const ended = (user, job) => jobIn(user, job, /^(succeeded|failed|denied|cancelled|interrupted)$/);

/** The one job in this state that the user sees. */
export const onlyJob = (user, state) =>
  eventually(async () => {
    const { jobs } = (await user.get(`/jobs?state=${state}`)).body;
    expect(jobs).toHaveLength(1);
    return jobs[0];
  });
