// The soak's workflows, triggers, accounts and files, each as two tenants or with its faults.
import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import { post } from "./support.js";

export const HOOK_SECRET = "the-secret-of-the-soak's-webhook";
const FILE_BYTES = 500_000;

const skill = (name, properties, fields) => ({
  name,
  description: name,
  parameters: { type: "object", properties },
  ...fields,
});
const ID = { id: { type: "string" } };
const FILE = { file: { type: "string", format: "file" } };
const posting = (name, url, properties = ID, more = {}) =>
  skill(name, properties, { http: { connection: "shop", method: "POST", url, ...more } });
const held = {
  id: "held",
  skill: "hold",
  each: "{{[args.id & '-a', args.id & '-b']}}",
  args: { id: "{{item}}" },
  undo: { skill: "release", args: { id: "{{item}}" } },
};
const waiting = (seconds) => ({ id: "paid", wait: { signal: "paid-{{args.signal}}", seconds } });
const workflow = (name, steps) => skill(name, { ...ID, signal: { type: "integer" } }, { steps });

export const processRecords = (baseUrl) => ({
  connections: {
    shop: { http: { baseUrl } },
    own: {
      http: {
        baseUrl,
        oauth: { perUser: true, clientId: "x", authorizationUrl: baseUrl, tokenUrl: `${baseUrl}/token` },
      },
    },
  },
  skills: [
    ...["hold", "release", "note"].map((name) => posting(name, `/${name}/{{args.id}}`)),
    posting("refuse", "/refuse"),
    posting("copy", "/copy", FILE, { binary: "{{args.file}}", as: "file" }),
    posting("bad_copy", "/cut", {}, { as: "file" }),
    skill("who", {}, { http: { connection: "own", url: "/who" } }),
    workflow("order", [held, waiting(60)]),
    workflow("unpaid_order", [held, waiting(1)]),
    workflow("bad_order", [held, { id: "charge", skill: "refuse" }]),
  ],
  triggers: [
    { name: "tick", cron: "* * * * * *", skill: "note", args: { id: "tick {{time}}" } },
    { name: "bad_tick", cron: "*/3 * * * * *", skill: "bad_order", args: { id: "undone at {{time}}" } },
    {
      name: "paid",
      webhook: { secretEnv: "HOOK_SECRET", header: "x-sign" },
      skill: "note",
      args: { id: "delivery {{body.n}}" },
    },
  ],
});

/** `expectEcho` counts a healthy call, and `rude` sends a request and hangs up. */
export function processesOf({ url, upstream, userNamed, call, expectEcho, rude }) {
  const [acme, globex, unlucky] = ["acme", "globex", "unlucky"].map(userNamed);
  const ending = async ({ id }, user) =>
    (await (await fetch(`${url}/jobs/${id}?wait=20`, { headers: user })).json()).job;
  const deliveries = [];
  let droppedRefreshes = 0;

  /** Both tenants wait for a signal of the same name, and each must get its own. */
  const orders = (round) =>
    Promise.all(
      [acme, globex].map(async (user, index) => {
        const n = round * 2 + index;
        const { job, error } = await call("order", { id: `kept ${n}`, signal: round }, user);
        if (job) await post(`${url}/signals/paid-${round}`, { n }, user);
        expectEcho("workflow", n, { error, ...(job && (await ending(job, user))), callId: job?.id });
      }),
    );

  async function failedOrder(round) {
    const name = ["bad_order", "unpaid_order", "order"][round % 3];
    const { callId: id } = await call(name, { id: `undone ${round}`, signal: -round }, acme);
    if (name === "order") await post(`${url}/jobs/${id}/cancel`, {}, acme);
    assert.equal((await ending({ id }, acme)).state, name === "order" ? "cancelled" : "failed");
    assert.ok(upstream.released.delete(`undone ${round}-a`), `${name} was not undone`);
  }

  async function webhook(n) {
    const body = JSON.stringify({ n });
    const send = (secret) =>
      post(`${url}/triggers/paid`, body, { "x-sign": createHmac("sha256", secret).update(body).digest("hex") });
    const [first, repeat, forged] = await Promise.all([HOOK_SECRET, HOOK_SECRET, "another"].map(send));
    assert.equal(forged.error.code, "UNAUTHORIZED");
    const isOneJob = first.ok && first.jobId === repeat.jobId;
    expectEcho("webhook", n, { result: isOneJob && { n }, callId: first.jobId, error: first.error ?? repeat.error });
    deliveries.push(`delivery ${n}`);
  }

  async function connect(user, name) {
    const link = await post(`${url}/accounts/own/connect`, {}, user);
    const state = new URL(link.url).searchParams.get("state");
    assert.equal((await post(`${url}/accounts/callback`, { state, code: name }, user)).error, undefined);
  }

  async function asOneself(user, name) {
    const outcome = await call("who", {}, user);
    expectEcho("account", name, { ...outcome, result: { n: outcome.result?.user } });
  }

  /** A refresh that the provider drops fails the call, and leaves the account connected. */
  async function withDroppedRefresh() {
    const { result, error } = await call("who", {}, unlucky);
    if (error) droppedRefreshes++;
    assert.equal(result?.user ?? error.code, error ? "SKILL_UNAVAILABLE" : "unlucky");
  }

  async function newUser(round) {
    const name = `user-${round}`;
    await connect(userNamed(name), name);
    await asOneself(userNamed(name), name);
  }

  async function upload(bytes) {
    const body = new FormData();
    body.set("file", new Blob([bytes]), "报表.bin");
    return (await (await fetch(`${url}/files`, { method: "POST", body, headers: acme })).json()).file;
  }

  async function file(n) {
    const bytes = randomBytes(FILE_BYTES);
    const { fileId } = await upload(bytes);
    const outcome = await call("copy", { file: fileId }, acme);
    const copy = outcome.ok && Buffer.from(await (await fetch(outcome.result.url)).arrayBuffer());
    expectEcho("file", n, { ...outcome, result: copy && bytes.equals(copy) && { n } });
    assert.equal((await call("copy", { file: fileId }, globex)).error.code, "INVALID_ARGS");
    if (n % 5 > 0 || !outcome.ok) return;
    const { pathname, search } = new URL(outcome.result.url);
    rude(`GET ${pathname}${search}`, 5000);
    rude("POST /files", 2000, { length: FILE_BYTES, sent: "half" });
    assert.equal((await call("bad_copy", {}, acme)).ok, false);
  }

  return {
    prepare: () => Promise.all(Object.entries({ acme, globex, unlucky }).map(([name, user]) => connect(user, name))),
    /** Each is a period in ms, and what is done that often. */
    lanes: [
      [300, orders],
      [1000, failedOrder],
      [300, webhook],
      [50, () => Promise.all([asOneself(acme, "acme"), asOneself(globex, "globex")])],
      [500, newUser],
      [1000, withDroppedRefresh],
      [500, file],
    ],
    /** For once the service has stopped, which may have been in the middle of one scheduled workflow. */
    verify(seconds) {
      const { holds, released, notes } = upstream;
      const left = [...holds].filter((id) => id.startsWith("undone"));
      const notUndone = left.filter((id) => !id.startsWith("undone at"));
      const twice = [...notes].filter(([, count]) => count > 1);
      const lost = deliveries.filter((id) => !notes.has(id));
      const ticks = [...notes.keys()].filter((id) => id.startsWith("tick")).length;
      console.log(`${ticks} firings of a schedule and ${deliveries.length} deliveries, ${twice.length} run twice`);
      assert.deepEqual({ notUndone, twice, lost }, { notUndone: [], twice: [], lost: [] });
      assert.ok(left.length <= 2, `Still held: ${left}`);
      assert.ok(ticks > 0.9 * seconds, "The schedule has missed its times");
      const undone = [...released].filter((id) => /^undone at .*-a$/.test(id)).length;
      assert.ok(undone > (0.9 * seconds) / 3, `Only ${undone} scheduled workflows were undone`);
      assert.ok(droppedRefreshes > 0, "No refresh was dropped");
    },
  };
}
