import { randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { mockServer } from "../support/endpoints.ts";
import { startPostgres } from "../support/postgres.ts";
import { cli, eventually, project, serve, skill, spawnServer } from "../support/project.ts";
import { relayTo } from "../support/relay.ts";
import { KEYS as BUCKET_KEYS, startSeaweed } from "../support/seaweed.ts";
import { lifetimeSuite, storageSuite } from "./storage-suite.ts";
import { bytesAt, desk, HANDLERS, handler, MB, onDisk, takingFile, textAt, withFiles } from "./support.ts";

const [postgres, seaweed] = await Promise.all([startPostgres(), startSeaweed()]);
afterAll(() => {
  postgres.remove();
  seaweed.remove();
});

async function newStorage(address) {
  const { env, names, prefix } = seaweed.newPrefix(address);
  return { env: { ...env, ...(await postgres.newDatabase()) }, names, prefix };
}

storageSuite(newStorage);
lifetimeSuite(async () => {
  const shared = project();
  const env = { SKILLS_FILES_URL: `file://${shared.path(".data/files")}`, ...(await postgres.newDatabase()) };
  return { env, names: () => onDisk(shared) };
});

test("a file that one replica took is used on another, and downloaded by its link from the first", async () => {
  const { env, prefix } = await newStorage();
  const byVariables = {
    SKILLS_FILES_URL: `s3://files/${prefix}`,
    AWS_ENDPOINT_URL: seaweed.url,
    AWS_ACCESS_KEY_ID: BUCKET_KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: BUCKET_KEYS.secretAccessKey,
  };
  const [one, other] = [await desk([handler("copy")], env), await desk([handler("copy")], { ...env, ...byVariables })];
  const { result } = await other.mei.call("copy", { file: await one.mei.upload("a.txt", "你好") });
  expect(await textAt(result.url.replace(other.url, one.url))).toBe("你好");
});

test("a bucket's keys may come from files, and follow a rotation", async () => {
  const { prefix, names } = seaweed.newPrefix();
  const secrets = project();
  secrets.write("id", BUCKET_KEYS.accessKeyId);
  secrets.write("secret", "a-secret-that-was-revoked");
  const { mei, skills } = await desk([], {
    SKILLS_FILES_URL: `s3://files/${prefix}`,
    AWS_ENDPOINT_URL: seaweed.url,
    AWS_ACCESS_KEY_ID_FILE: secrets.path("id"),
    AWS_SECRET_ACCESS_KEY_FILE: secrets.path("secret"),
    AWS_CONFIG_FILE: secrets.path("absent"),
  });
  expect((await mei.send("hi", "?name=a")).error.message).toContain("SignatureDoesNotMatch");
  secrets.write("secret", BUCKET_KEYS.secretAccessKey);
  await skills.reload();
  const file = await mei.upload("a.txt", "hi");
  expect([await textAt(file.url), await names()]).toEqual(["hi", [file.fileId]]);
});

test("a bucket that fails half way stores nothing, and gives no part of a file as the whole", async () => {
  const relay = await relayTo(new URL(seaweed.url).port);
  const { env, names } = await newStorage(`http://127.0.0.1:${relay.port}`);
  const served = await desk([handler("copy")], env);
  const { mei } = served;
  const bytes = randomBytes(4 * MB);
  const file = await mei.upload("a.bin", bytes);
  relay.intercept = (_, { sent, client }) => sent.length > MB && Boolean(client.destroy());
  expect((await mei.send(bytes, "?name=b")).error.code).toBe("STORE_UNAVAILABLE");
  relay.intercept = (_, { upstream, client }) => {
    upstream.on("data", () => upstream.bytesRead > MB && client.destroy());
    return false;
  };
  await expect(bytesAt(file.url)).rejects.toThrow();
  expect((await mei.call("copy", { file })).error.message).toContain("bucket");
  relay.intercept = () => false;
  expect((await bytesAt(file.url)).equals(bytes)).toBe(true);
  expect([await names(), onDisk(served)]).toEqual([[file.fileId], []]);
});

test("a wrong key is named as the cause, and no key is shown", async () => {
  const { env } = await newStorage();
  const wrong = { ...env, SKILLS_FILES_URL: env.SKILLS_FILES_URL.replace("a%2F", "wrong") };
  const check = async (given) => (await cli(["check", "--connect"], { cwd: project([]).root, env: given })).code;
  expect([await check(env), await check(wrong)]).toEqual([0, 1]);
  const { mei, logs } = await desk([], wrong);
  const { error } = await mei.send("a", "?name=a");
  expect(error.message).toMatch(/HTTP 403.*SKILLS_FILES_URL/);
  expect(JSON.stringify([error, logs])).not.toContain("of-the-bucket");
});

test("PostgreSQL with no bucket fails the check of a skill that uses files, and stores none", async () => {
  const env = await postgres.newDatabase();
  const check = (record) => cli(["check"], { cwd: project([record], HANDLERS).root, env });
  for (const record of [handler("read"), skill("print", { command: { argv: ["true"], as: "file" } })])
    expect(await check(record)).toMatchObject({ code: 1, stdout: expect.stringContaining("SKILLS_FILES_URL") });
  expect((await check(skill("echo", { entry: "skills/files.mjs:echo" }))).code).toBe(0);
  expect((await (await desk([], env)).mei.send("a", "?name=a")).error.message).toContain("SKILLS_FILES_URL");
});

test.each(["a bucket", "a shared folder"])("a move to PostgreSQL takes the files to %s", async (where) => {
  const place = project([]);
  const before = await spawnServer(place);
  const { fileId } = await withFiles(before).upload("a.txt", "你好");
  before.child.kill();
  await before.exited;
  const { env } = await newStorage();
  if (where === "a shared folder") {
    const folder = project().path("共享");
    env.SKILLS_FILES_URL = `file://${folder}`;
    // As a move that failed leaves it.
    mkdirSync(folder);
    writeFileSync(`${folder}/${fileId}`, "你", { mode: 0o400 });
  }
  const move = (more) => cli(["state", "move"], { cwd: place.root, env: { ...env, ...more } });
  expect((await move({ SKILLS_FILES_URL: undefined })).stderr).toContain("SKILLS_FILES_URL");
  expect((await move()).stderr).toContain("files: 1 moved");
  expect((await (await serve(project([]), env)).get(`/files/${fileId}`)).text).toBe("你好");
});

test("an approved job waits out an outage of the bucket, and sends its API nothing meanwhile", async () => {
  const [relay, upstream] = [await relayTo(new URL(seaweed.url).port), await mockServer(() => "paid")];
  const pay = takingFile("pay", { approval: true, http: { url: upstream.url, binary: "{{args.file}}" } });
  const { mei, admin, callLog } = await desk([pay], (await newStorage(`http://127.0.0.1:${relay.port}`)).env);
  const { job } = await mei.call("pay", { file: "data:,你好" });
  relay.intercept = (_, { client }) => Boolean(client.destroy());
  await admin.post(`/jobs/${job.id}/approve`);
  await eventually(() => expect(callLog().map(({ outcome }) => outcome)).toContain("SKILL_UNAVAILABLE"));
  relay.intercept = () => false;
  expect((await mei.get(`/jobs/${job.id}?wait=30`)).body.job.result).toBe("paid");
  expect(upstream.requests.map(({ text }) => text)).toEqual(["你好"]);
});

test("a read of the bucket that stalls ends with its call", async () => {
  const relay = await relayTo(new URL(seaweed.url).port);
  const served = await desk(
    [handler("read", { timeoutMs: 1000 })],
    (await newStorage(`http://127.0.0.1:${relay.port}`)).env,
  );
  const file = await served.mei.upload("a", randomBytes(4 * MB));
  relay.intercept = (_, link) => {
    link.upstream.on("data", () => (link.isMute ||= link.upstream.bytesRead > MB));
    return false;
  };
  expect((await served.mei.call("read", { file })).error.code).toBe("TIMEOUT");
  await eventually(() =>
    expect([onDisk(served), relay.links.find(({ isMute }) => isMute).client.destroyed]).toEqual([[], true]),
  );
});
