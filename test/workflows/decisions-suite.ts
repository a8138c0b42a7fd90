import { describe, expect, test } from "vitest";
import { listen } from "../support/events.ts";
import { eventually, object, serve } from "../support/project.ts";
import { acting, flow, manifestOf, reaches, undoing, workflows, write } from "./support.ts";

const byRole = (role) => `{{approver.claims.role = '${role}' and approver.claims.org = caller.claims.org}}`;
const refund = (role = "manager", more = {}) => acting("refund", { approval: { by: byRole(role) }, ...more });
const PEOPLE = {
  mei: { org: "acme" },
  lan: { org: "acme", role: "manager" },
  wei: { org: "acme", role: "finance" },
  bo: { org: "globex", role: "manager" },
};
const clients = Object.entries(PEOPLE).map(([name, claims]) => ({ name, keyEnv: name.toUpperCase(), claims }));
const KEYS = Object.fromEntries(clients.map(({ name, keyEnv }) => [keyEnv, `${name}-key`]));

/** `database` gives the settings of an empty one. */
export function decisionSuite(database) {
  async function office(records, env = {}) {
    const place = workflows(records, { clients });
    const served = await serve(place, { ...(await database()), ...KEYS, SKILLS_API_KEY: "admin-key", ...env });
    const people = Object.fromEntries(
      ["admin", ...Object.keys(PEOPLE)].map((name) => [name, served.as(`${name}-key`)]),
    );
    const deploy = (changed) => {
      place.save(manifestOf(changed, { clients }));
      return served.skills.reload();
    };
    const reach = ({ id }, state, step = undefined) => reaches(served.skills.jobs.get, id, state, step);
    return { ...served, ...people, deploy, reach };
  }
  const historyOf = async (who, query = "") => (await who.get(`/jobs/decisions${query}`)).body;
  const read = async (who, { id }) => (await who.get(`/jobs/${id}`)).body.job;

  describe("an approver's history", () => {
    test("has each decision with its reason and outcome, after `by` no longer admits them", async () => {
      const { mei, lan, bo, deploy, reach, skills } = await office([refund()]);
      const [first, second] = [
        (await mei.call("refund", { tag: "甲" })).job,
        (await mei.call("refund", { tag: "乙" })).job,
      ];
      await lan.post(`/jobs/${first.id}/approve`, { reason: "核对过了" });
      await reach(first, "succeeded");
      await lan.post(`/jobs/${second.id}/deny`, { reason: "重复" });
      await deploy([refund("finance")]);
      const { decisions } = await historyOf(lan);
      expect(decisions).toMatchObject([
        { approved: false, by: "lan", reason: "重复", at: expect.any(String), job: { id: second.id, state: "denied" } },
        { approved: true, reason: "核对过了", job: { state: "succeeded", args: { tag: "甲" }, result: { tag: "甲" } } },
      ]);
      expect((await read(lan, first)).state).toBe("succeeded");
      expect(await skills.jobs.decisions({ caller: { name: "lan" } })).toEqual({ decisions });
      for (const other of [mei, bo]) expect(await historyOf(other)).toEqual({ decisions: [] });
      expect((await bo.get(`/jobs/${first.id}`)).status).toBe(404);
    });

    test("keeps what their step asked, and gives them nothing of another approver's step", async () => {
      const steps = [
        { id: "one", approval: { by: byRole("manager"), show: "for the manager" } },
        { id: "two", approval: { by: byRole("finance"), show: "for finance" } },
      ];
      const { mei, lan, wei, reach } = await office([flow(steps)]);
      const heard = await listen(lan);
      const { job } = await mei.call("flow");
      await lan.post(`/jobs/${job.id}/approve`);
      await reach(job, "awaiting_approval", "two");
      await eventually(() =>
        expect(heard.of("job").at(-1).job).toMatchObject({ waitsAt: { step: "two" }, mayApprove: false }),
      );
      const history = await historyOf(lan);
      expect(history.decisions).toMatchObject([{ asked: { step: "one", show: "for the manager" } }]);
      expect(JSON.stringify([history, heard.events, await read(lan, job)])).not.toContain("for finance");
      expect((await lan.get("/jobs?state=awaiting_approval")).body.jobs).toEqual([]);
      expect((await lan.post(`/jobs/${job.id}/deny`)).status).toBe(403);
      await wei.post(`/jobs/${job.id}/deny`);
      await eventually(() => expect(heard.of("job").at(-1).job.state).toBe("denied"));
      expect((await historyOf(wei)).decisions).toMatchObject([{ approved: false, asked: { show: "for finance" } }]);
    });

    test("is paged, has a denial in bulk, and has only the decision that won", async () => {
      const { mei, lan, admin } = await office([refund()]);
      const jobs = [];
      for (let tag = 0; tag < 24; tag++) jobs.push((await mei.call("refund", { tag })).job);
      await Promise.all(["approve", "deny", "approve"].map((action) => lan.post(`/jobs/${jobs[0].id}/${action}`)));
      expect((await historyOf(lan)).decisions).toHaveLength(1);
      await admin.post("/jobs/deny", { caller: "mei" });
      const first = await historyOf(admin, "?limit=12");
      const rest = await historyOf(admin, `?cursor=${first.nextCursor}`);
      const ids = [...first.decisions, ...rest.decisions].map(({ job }) => job.id);
      expect([ids.sort(), rest.nextCursor]).toEqual([
        jobs
          .slice(1)
          .map(({ id }) => id)
          .sort(),
        undefined,
      ]);
      expect((await lan.get(`/jobs/decisions?cursor=${first.nextCursor}`)).status).toBe(400);
    });

    test("goes when its job does", async () => {
      const { mei, lan } = await office([refund()], { SKILLS_RETENTION_SECONDS: "1" });
      await lan.post(`/jobs/${(await mei.call("refund")).job.id}/deny`);
      await eventually(async () => expect((await mei.get("/jobs")).body.jobs).toEqual([]));
      expect(await historyOf(lan)).toEqual({ decisions: [] });
    });
  });

  describe("a job's readers", () => {
    test("are each told whether they can approve it", async () => {
      const { mei, lan, admin, deploy } = await office([refund(), acting("wipe", { approval: true })]);
      const [byRule, byAdmin] = [(await mei.call("refund")).job, (await mei.call("wipe")).job];
      const listed = async (who) =>
        (await who.get("/jobs")).body.jobs.map(({ skill, mayApprove }) => `${skill} ${mayApprove}`).sort();
      expect(await listed(admin)).toEqual(["refund false", "wipe true"]);
      expect(await listed(mei)).toEqual(["refund false", "wipe false"]);
      expect((await read(lan, byRule)).mayApprove).toBe(true);
      await deploy([refund(), acting("wipe", { approval: true, timeoutMs: 5 })]);
      expect(await read(admin, byAdmin)).toMatchObject({ mayApprove: false, isOutdated: true });
    });

    test("find it by a part of its skill's or its caller's name, among those that they may see", async () => {
      const { mei, lan, bo, admin } = await office([refund(), acting("re_mind", { approval: true })]);
      const { job } = await mei.call("refund");
      await mei.call("re_mind");
      await bo.call("refund");
      const found = async (who, q) =>
        (await who.get(`/jobs?q=${encodeURIComponent(q)}`)).body.jobs
          .map(({ skill, caller }) => `${skill} ${caller}`)
          .sort();
      expect(await found(admin, "FUN")).toEqual(["refund bo", "refund mei"]);
      expect(await found(admin, "e_")).toEqual(["re_mind mei"]);
      expect(await found(admin, job.id)).toEqual(["refund mei"]);
      expect(await found(lan, "e")).toEqual(["refund mei"]);
      for (const q of ["%", "\0", "!"]) expect(await found(admin, q)).toEqual([]);
    });

    test("see a step's bound argument as the skill got it", async () => {
      const own = acting("own", {
        parameters: object({ user: { type: "string" } }),
        bind: { user: "{{caller.name}}" },
      });
      const { mei, admin } = await office([flow([{ id: "a", skill: "own", ...undoing("-") }]), own]);
      const { callId } = await mei.call("flow");
      expect((await read(admin, { id: callId })).steps[0].args).toEqual({ user: "mei" });
    });

    test("see what each step got only as admins, and no secret", async () => {
      const steps = [
        write("a", { key: "Bearer {{env.SHOP_TOKEN}}" }, undoing("-a")),
        write("b", {}, { each: "{{args.skus}}" }),
        write("c", { note: "{{$pad('', 70000, 'x')}}" }),
        { id: "ok", approval: true },
      ];
      const login = acting("login", { parameters: object({ pin: { writeOnly: true } }) });
      const secret = flow([{ id: "in", skill: "login", args: { pin: "{{args.code}}" }, ...undoing("-") }], {}, "enter");
      const records = [flow(steps, { requires: { env: ["SHOP_TOKEN"] } }), login, secret];
      const { mei, admin, reach } = await office(records, { SHOP_TOKEN: "0123456789abcdef0123" });
      const { job } = await mei.call("flow", { skus: ["茶", "杯"] });
      await admin.post(`/jobs/${job.id}/approve`);
      await reach(job, "succeeded");
      const [a, b, c] = (await read(admin, job)).steps;
      expect(a).toMatchObject({ skill: "write", args: { tag: "a", key: "Bearer [redacted]" } });
      expect([b.args, c.args, c.clipped]).toEqual([["茶", "杯"], undefined, true]);
      expect((await read(mei, job)).steps.filter((step) => "skill" in step || "args" in step)).toEqual([]);
      const { callId } = await mei.call("enter", { code: "4711" });
      expect((await read(admin, { id: callId })).steps.map(({ skill, args }) => [skill, args])).toEqual([
        ["login", undefined],
      ]);
    });
  });
}
