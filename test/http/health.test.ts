import { expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { project, serve, skill } from "../support/project.ts";

async function healthOf(answer, more = {}) {
  const upstream = await mockServer((request, response) =>
    request.url === "/login" ? { token: "fresh-token" } : response.writeHead(answer(request)).end(),
  );
  const manifest = {
    connections: { crm: { http: { baseUrl: upstream.url, ...more } } },
    skills: [skill("contact", { http: { connection: "crm", url: "/a" } })],
  };
  const served = await serve(project(manifest), { CRM_KEY: "right-key" });
  return (await served.get("/status?connect=true")).body.health[0];
}

test.each([
  [200, "connected"],
  [404, "connected"],
  [405, "connected"],
  [501, "connected"],
  [401, "failing"],
  [403, "failing"],
  [429, "failing"],
  [503, "failing"],
])("an API that answers %i is %s", async (status, state) => {
  const message = state === "failing" ? { message: expect.stringContaining(`HTTP ${status}`) } : {};
  expect(await healthOf(() => status)).toEqual({ name: "crm", type: "http", skills: 1, state, ...message });
});

test.each([
  [{ headers: { "x-key": "{{env.CRM_KEY}}" } }, ({ headers }) => headers["x-key"] === "right-key"],
  [{ query: { key: "{{env.CRM_KEY}}" } }, ({ url }) => url === "/?key=right-key"],
  [
    { login: { url: "/login", token: "{{response.body.token}}" } },
    ({ headers }) => headers.authorization === "Bearer fresh-token",
  ],
])("it is asked with the credentials of %j", async (more, isLetIn) => {
  expect((await healthOf((request) => (isLetIn(request) ? 200 : 401), more)).state).toBe("connected");
});

test.each([{ personalToken: true }, { headers: { "x-user": "{{caller.name}}" } }])(
  "with %j it is asked as nobody, so a 401 is no fault, and no proof",
  async (more) => {
    expect((await healthOf(({ headers }) => (headers["x-user"] ? 500 : 401), more)).state).toBe("reachable");
  },
);
