import { expect, test } from "vitest";
import { cli, project, serve, skill } from "../support/project.ts";

export const records = [
  skill("refund", { entry: "a.mjs", description: "Refund an order", aliases: ["repay"] }),
  skill("track", { entry: "a.mjs", description: "Track a parcel" }),
];
export const shopProject = (manifest) =>
  project({ skills: records, ...manifest }, { "a.mjs": "export const run = () => 1" });
export const found = async ({ get }, query) =>
  (await get(`/skills?q=${encodeURIComponent(query)}`)).body.skills.map(({ name }) => name);

/** What must hold across processes. `database()` gives the settings for a new one. */
export function feedbackSuite(database) {
  test("a request counts at once on every replica, until it is removed", async () => {
    const [place, env] = [shopProject(), await database()];
    const [one, two] = [await serve(place, env), await serve(place, env)];
    expect(await found(two, "退钱")).toEqual([]);
    const examples = [{ request: "我要退钱\0", skill: "repay" }];
    expect((await one.post("/feedback", { examples })).body).toEqual({ added: 1, dropped: 0 });
    expect(await found(two, "退钱")).toEqual(["refund"]);
    const [stored] = (await two.get("/feedback")).body.examples;
    expect(stored).toMatchObject({ request: "我要退钱\0", skill: "refund", source: "admin" });
    expect((await two.request("DELETE", `/feedback/${stored.id}`)).body).toEqual({ removed: 1 });
    expect(await found(one, "退钱")).toEqual([]);
  });

  test("replicas that add at the same moment lose nothing", async () => {
    const [place, env] = [shopProject(), await database()];
    const servers = [await serve(place, env), await serve(place, env)];
    const add = (_, index) =>
      servers[index % 2].post("/feedback", { examples: [{ request: `r${index}`, skill: "refund" }] });
    await Promise.all(Array.from({ length: 20 }, add));
    for (const { get } of servers) expect((await get("/feedback")).body.examples).toHaveLength(20);
  });

  test("the command line adds, exports and removes beside a running service", async () => {
    const [place, env] = [shopProject(), await database()];
    const served = await serve(place, env);
    const run = async (...args) => (await cli(["feedback", ...args], { cwd: place.root, env })).stdout;
    expect(await run("add", "--skill", "track", "快递到哪了")).toBe("Added 1 request.\n");
    expect(await found(served, "快递")).toEqual(["track"]);
    place.write("saved.jsonl", await run("export"));
    expect(await run("remove", "--skill", "track")).toBe("Removed 1 request.\n");
    expect(await found(served, "快递")).toEqual([]);
    await run("add", "saved.jsonl");
    expect(await found(served, "快递")).toEqual(["track"]);
  });
}
