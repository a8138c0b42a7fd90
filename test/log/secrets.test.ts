import { expect, test } from "vitest";
import { open, project, serve, skill } from "../support/project.ts";

const quoting = skill("quote", { entry: "a.mjs", parameters: { type: "object" } });
const files = { "a.mjs": "export function run({ text }) { throw new Error(text) }" };
const shownOf = async (skills, text) => (await skills.call("quote", { text })).error.message.split(" failed: ")[1];

test.each([
  ["PGPASSWORD", "hunter-two"],
  ["MYSQL_PWD", "hunter-two"],
  ["STRIPE_KEY_LIVE", "hunter-two"],
  ["GITHUB_TOKEN_2", "hunter-two"],
  ["DATABASE_URL", "postgres://db.example.com/shop?sslmode=require&password=hunter-two"],
  ["DATABASE_URL", "postgres://shop:hunter%2Dtwo@db.example.com/shop"],
  ["DSN", "Server=db;User Id=shop;Password=hunter-two;"],
  ["DSN", "host=db password='hunter-two' user=shop"],
])("the secret in %s=%s is in no error and no log", async (name, value) => {
  const { skills, logs } = await open(project([quoting], files), { [name]: value });
  expect(await shownOf(skills, "bad hunter-two")).toBe("bad [redacted]");
  expect(logs.join()).not.toContain("hunter-two");
});

test.each(["TOKEN_LIMIT", "PASSWORD_FILE", "KEYBOARD", "OLDPWD"])("%s is not treated as a secret", async (name) => {
  const { skills } = await open(project([quoting], files), { [name]: "ordinary" });
  expect(await shownOf(skills, "ordinary")).toBe("ordinary");
});

test("the password of a URL is redacted even if no variable holds it", async () => {
  const { skills } = await open(project([quoting], files));
  expect(await shownOf(skills, "https://a.example/?user=me&password=hunter-two&n=1 redis://me:hunter-two@b")).toBe(
    "https://a.example/?user=me&password=[redacted]&n=1 redis://me:[redacted]@b",
  );
});

test("a secret and a key that are rotated while the manifest is broken take effect", async () => {
  const place = project({ skills: [quoting], clients: [{ name: "desk", keyEnv: "DESK" }] }, files);
  place.write(".env", "DESK=old-desk-key\nCRM_TOKEN=old-token");
  const { skills, as } = await serve(place, {}, { watch: false });
  place.write("registry/skills.json", "{");
  place.write(".env", "DESK=new-desk-key\nCRM_TOKEN=new-token");
  await skills.reload();
  expect(await shownOf(skills, "new-token new-desk-key")).toBe("[redacted] [redacted]");
  expect((await as("old-desk-key").get("/me")).status).toBe(401);
  expect((await as("new-desk-key").get("/me")).status).toBe(200);
});
