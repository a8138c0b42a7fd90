import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { listen } from "../support/events.ts";
import { cli, eventually, object, serve, skill } from "../support/project.ts";
import { ASYNC, clients, ended, KEYS, keyed, skills, statePlace, withClients } from "./suite.ts";

const LARGE = "长".repeat(400_000);

/** Limits on one client's share of slots and memory, and what cancels its work. For each database. */
export function sharingSuite(database) {
  async function service(settings = {}, manifest = {}) {
    const place = statePlace();
    const { env, query } = await database(place);
    const save = (more) => place.save({ skills, clients, ...manifest, ...more });
    save();
    const another = async (more) =>
      withClients(await serve(place, { ...KEYS, ...env, ...settings, ...more }, { watch: false }));
    return { ...(await another()), save, another, query };
  }

  test("one client's long jobs leave slots for another's", async () => {
    const { desk, shop, effects } = await service();
    for (let count = 0; count < 20; count++) await desk.call("send", { hold: true }, ASYNC);
    expect((await ended(shop, (await shop.call("send", { tag: "shop" }, ASYNC)).job)).state).toBe("succeeded");
    expect(effects().filter((tag) => tag === "x")).toHaveLength(12);
  });

  test("callers take turns at a free slot, and each one's jobs keep their order", async () => {
    const { desk, shop, effects, release } = await service({ SKILLS_JOB_CONCURRENCY: "1" });
    for (const tag of ["d1", "d2", "d3", "d4"]) await desk.call("send", { tag, hold: true }, ASYNC);
    for (const tag of ["s1", "s2"]) await shop.call("send", { tag }, ASYNC);
    release();
    await eventually(() => expect(effects()).toHaveLength(6));
    expect(effects().filter((tag) => tag.startsWith("d"))).toEqual(["d1", "d2", "d3", "d4"]);
    expect(effects().at(-1)).toBe("d4");
  });

  test("a delayed job starts when it is due, and its caller's later jobs do not wait for it", async () => {
    const { desk, query, effects, release } = await service({ SKILLS_JOB_CONCURRENCY: "1" });
    await desk.call("send", { tag: "first", hold: true }, ASYNC);
    const { job } = await desk.call("send", { tag: "delayed" }, ASYNC);
    await desk.call("send", { tag: "later" }, ASYNC);
    const runAt = Date.now() + 2000;
    await query(`update skills_jobs set run_at = ${runAt} where id = '${job.id}'`);
    release();
    expect(Date.parse((await ended(desk, job)).updatedAt)).toBeGreaterThanOrEqual(runAt);
    expect(effects()).toEqual(["first", "later", "delayed"]);
  });

  test("a job that waits for a retry is not overtaken by its caller's later jobs of that skill", async () => {
    const tags = [];
    const upstream = await mockServer(({ body }, response) =>
      tags.push(body.tag) === 1 ? response.writeHead(429, { "retry-after": "1" }).end() : {},
    );
    const http = { url: upstream.url, body: { tag: "{{args.tag}}" } };
    const serial = skill("serial", { http, concurrency: 1, parameters: object({ tag: { type: "string" } }) });
    const { desk, another } = await service({ SKILLS_JOB_CONCURRENCY: "0" }, { skills: [serial] });
    for (const tag of ["1", "2", "3"]) await desk.call("serial", { tag }, ASYNC);
    await another({ SKILLS_JOB_CONCURRENCY: "16" });
    await eventually(() => expect(tags).toEqual(["1", "1", "2", "3"]));
  });

  test("one client's waiting approvals leave capacity for another's, and an admin denies them all at once", async () => {
    const { desk, shop, admin, url, registry } = await service({ SKILLS_MAX_JOBS: "8" });
    const codes = [];
    for (let count = 0; count < 8; count++) codes.push((await desk.call("pay")).error.code);
    expect(codes).toEqual([...Array(6).fill("APPROVAL_REQUIRED"), "OVERLOADED", "OVERLOADED"]);
    const { job } = await shop.call("pay");
    expect((await desk.post("/jobs/deny", { caller: "shop" })).status).toBe(403);
    expect((await admin.post("/jobs/deny", {})).status).toBe(400);
    const { stdout } = await cli(["deny", "--caller", "desk", "--url", url, "--registry", registry], { env: KEYS });
    expect(stdout).toBe("Denied 6 calls.\n");
    expect((await admin.get("/jobs?state=awaiting_approval")).body.jobs).toMatchObject([{ id: job.id }]);
    expect((await desk.get("/jobs")).body.jobs[0]).toMatchObject({ state: "denied", decision: { by: "admin" } });
  });

  test("lists and events leave out a large value, and the job itself has it", async () => {
    const { desk, url, registry } = await service();
    const stream = await listen(desk);
    const { job } = await desk.call("send", { tag: LARGE }, ASYNC);
    expect(await ended(desk, job)).toMatchObject({ args: { tag: LARGE }, result: { tag: LARGE } });
    await eventually(() => expect(stream.of("job").at(-1).job.state).toBe("succeeded"));
    for (const shown of [stream.of("job").at(-1).job, (await desk.get("/jobs")).body.jobs[0]]) {
      expect(shown).toMatchObject({ id: job.id, clipped: true });
      expect(JSON.stringify(shown).length).toBeLessThan(1000);
    }
    await desk.call("pay", { tag: LARGE });
    const args = ["jobs", "--state", "awaiting_approval", "--url", url, "--registry", registry];
    expect((await cli(args, { env: KEYS })).stdout).toContain(LARGE);
  });

  test("a page of jobs stops at its byte limit, and says how to continue", async () => {
    const { desk, skills: dispatcher } = await service();
    const tag = "x".repeat(256_000);
    const ids = [];
    for (let count = 0; count < 30; count++) ids.unshift((await desk.call("pay", { tag })).job.id);
    const first = (await desk.get("/jobs")).body;
    const second = (await desk.get(`/jobs?cursor=${first.nextCursor}`)).body;
    expect(first.jobs).toHaveLength(16);
    expect(second.nextCursor).toBeUndefined();
    expect([...first.jobs, ...second.jobs].map(({ id, args }) => args.tag === tag && id)).toEqual(ids);
    expect((await desk.get("/jobs?limit=2")).body.nextCursor).toBe(ids[1]);
    expect(await dispatcher.jobs.list()).toHaveLength(30);
  });

  const scoped = (deny) => ({ scopes: { front: { deny } }, clients: [{ ...clients[0], scope: "front" }, clients[1]] });

  test.each([
    ["is removed", { clients: [clients[1]] }],
    ["has a scope that loses the skill", scoped(["send", "pay"])],
  ])("the keyed calls and the jobs of a client that %s are cancelled, in every process", async (_, change) => {
    const {
      desk,
      shop,
      admin,
      skills: dispatcher,
      save,
      another,
      effects,
      release,
    } = await service({ SKILLS_JOB_CONCURRENCY: "0" }, scoped([]));
    await another({ SKILLS_JOB_CONCURRENCY: "1" });
    const jobs = [
      (await desk.call("send", { tag: "running", hold: true }, ASYNC)).job,
      (await desk.call("send", { tag: "queued" }, ASYNC)).job,
      (await desk.call("pay")).job,
    ];
    desk.call("send", { tag: "keyed", hold: true }, keyed("k")).catch(() => {});
    const bystander = shop.call("send", { tag: "shop", hold: true }, keyed("k"));
    await eventually(() => expect(effects()).toHaveLength(3));
    save(change);
    await dispatcher.reload();
    for (const job of jobs) expect((await ended(admin, job)).state).toBe("cancelled");
    expect((await admin.get("/calls?caller=desk&outcome=CANCELLED")).body.calls.map(({ args }) => args.tag)).toContain(
      "keyed",
    );
    release();
    expect((await bystander).ok).toBe(true);
    expect(effects()).not.toContain("queued");
  });

  test("the queued job of a client that was removed while the service was down never starts", async () => {
    const { desk, skills: dispatcher, save, another, effects } = await service({ SKILLS_JOB_CONCURRENCY: "0" });
    const { job } = await desk.call("send", {}, ASYNC);
    await dispatcher.close();
    save({ clients: [clients[1]] });
    const { admin } = await another({ SKILLS_JOB_CONCURRENCY: "1", SKILLS_REPLICA_WAIT_SECONDS: "1" });
    expect(await ended(admin, job)).toMatchObject({ state: "failed", error: { code: "FORBIDDEN" } });
    expect(effects()).toEqual([]);
  });

  test("a job survives a key rotation, and one that a step started needs only the skill that was called", async () => {
    const more = [
      skill("later", { entry: "later.mjs", parameters: { type: "object" } }),
      skill("outer", { steps: [{ id: "a", skill: "later" }] }),
    ];
    const manifest = { ...scoped(["later"]), skills: [...skills, ...more] };
    const {
      desk,
      admin,
      write,
      save,
      another,
      skills: dispatcher,
    } = await service({ SKILLS_JOB_CONCURRENCY: "0", ROTATED: "new-key" }, manifest);
    write("later.mjs", "export const run = ({ now }, ctx) => now ?? ctx.jobs.start({ now: 1 })");
    await dispatcher.reload();
    const { result: job } = await desk.call("outer");
    save({ clients: [{ name: "desk", keyEnv: "ROTATED", scope: "front" }] });
    await dispatcher.reload();
    await another({ SKILLS_JOB_CONCURRENCY: "1" });
    expect(await ended(admin, job)).toMatchObject({ state: "succeeded", result: 1 });
  });

  test("old jobs and keys are purged in batches, except the key of an open job", async () => {
    const { desk, query, another } = await service();
    await desk.call("pay", {}, keyed("open"));
    await query(`insert into skills_keys (id, request, call_id, process, updated_at)
      with recursive n (i) as (select 1 union all select i + 1 from n where i < 1000) select 'k' || i, '', 'c' || i, '', 0 from n`);
    await query("update skills_keys set updated_at = 0");
    await another();
    await eventually(async () => expect(await query("select id from skills_keys")).toHaveLength(1));
    expect((await desk.call("send", {}, keyed("open"))).error.code).toBe("CONFLICT");
  });
}
