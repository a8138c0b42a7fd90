import { expect, test } from "vitest";
import { listen } from "../support/events.ts";
import { cli, eventually, project, serve, skill } from "../support/project.ts";

const files = { "who.mjs": "export const run = (_, ctx) => ctx.caller" };
const who = (name, fields) => skill(name, { entry: "who.mjs", ...fields });
const manifest = {
  skills: [who("open"), who("secret")],
  scopes: { support: { deny: ["secret", "secrte"], skills: [who("own")] } },
  clients: [
    { name: "desk", keyEnv: "DESK", scope: "support" },
    { name: "unset", keyEnv: "NOT_SET", admin: true },
  ],
};
const env = { DESK: "desk-key", SKILLS_API_KEY: "admin-key" };

test("once there is a key, everything but health needs one", async () => {
  const served = await serve(project(manifest, files), env);
  const [desk, admin] = [served.as("desk-key"), served.as("admin-key")];
  for (const key of [undefined, "undefined", "desk-ke", " "]) {
    for (const path of ["/skills", "/events", "/status"]) expect((await served.as(key).get(path)).status).toBe(401);
  }
  expect((await served.get("/healthz")).status).toBe(200);
  expect(await desk.names()).toEqual(["open", "own"]);
  expect(await admin.names()).toEqual(["open", "secret"]);
  expect((await desk.call("own")).result).toEqual({ name: "desk", admin: false, scope: "support" });
  await Promise.all([desk.call("secret"), admin.call("open")]);
  for (const path of ["/status", "/calls"]) expect((await desk.get(path)).status).toBe(403);
  const calls = async (query) => (await admin.get(`/calls?${query}`)).body.calls.map(({ skill }) => skill);
  expect(await calls("caller=desk")).toEqual(["secret", "own"]);
  expect(await calls("outcome=UNKNOWN_TOOL")).toEqual(["secret"]);
  expect(await calls("skill=open&outcome=ok")).toEqual(["open"]);
  expect((await admin.get("/status")).text).toMatch(/secrte.* names no known skill.*unset.* is locked out/);
});

test("a hidden skill's change emits no event, and removing the last client closes its stream and refuses requests", async () => {
  const served = await serve(project(manifest, files), { DESK: "desk-key" });
  const desk = served.as("desk-key");
  const stream = await listen(desk);
  served.save({ ...manifest, skills: [who("open"), who("secret", { title: "Changed" })] });
  await served.skills.reload();
  served.save({ ...manifest, skills: [who("secret")] });
  await eventually(() =>
    expect(stream.events).toEqual([{ event: "tools/change", data: { added: [], removed: ["open"], changed: [] } }]),
  );
  served.save({ skills: [] });
  expect(await stream.ended).toBe("cut");
  expect((await desk.get("/skills")).status).toBe(401);
  expect((await served.get("/skills")).status).toBe(401);
});

test("with no key, other machines are refused", async () => {
  const place = project([]);
  expect(await cli(["serve", "--host", "0.0.0.0"], { cwd: place.root })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--allow-anonymous"),
  });
  const fromAfar = async (settings) =>
    (await (await serve(place, settings)).app.inject({ url: "/skills", remoteAddress: "192.0.2.1" })).statusCode;
  expect(await fromAfar({})).toBe(403);
  expect(await fromAfar({ SKILLS_ALLOW_ANONYMOUS: "true" })).toBe(200);
});

test("an allowed origin gets CORS", async () => {
  const origin = "https://app.example.com";
  const { request, get } = await serve(project([]), {
    SKILLS_ALLOWED_ORIGINS: `${origin}/`,
    SKILLS_API_KEY: "admin-key",
  });
  const preflight = await request("OPTIONS", "/skills/a", undefined, {
    origin,
    "access-control-request-method": "POST",
  });
  for (const [response, status] of [
    [preflight, 204],
    [await get("/skills", { origin }), 401],
  ]) {
    expect(response.status).toEqual(status);
    expect(response.headers.get("access-control-allow-origin")).toEqual(origin);
  }
});
