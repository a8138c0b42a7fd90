import { once } from "node:events";
import { connect } from "node:net";
import fc from "fast-check";
import fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { skillRoutes } from "../../dist/index.js";
import { withoutSecrets } from "../../src/files/blank-out.ts";
import { completeLabel } from "../../src/files/label.ts";
import { filesLocation } from "../../src/settings/files-url.ts";
import { client, eventually, open, project } from "../support/project.ts";
import { shared } from "../support/shared.ts";
import { CLIENTS, desk, formOf, MB, onDisk, textAt, withFiles } from "./support.ts";

const served = shared(() => desk());

test.each([
  ["../../etc/passwd", "passwd"],
  ["C:\\Users\\李\\报表.xlsx", "报表.xlsx"],
  ['a"\r\nset-cookie: b', "a_set-cookie_ b"],
  ["invoice\u202efdp.exe", "invoicefdp.exe"],
  ["..", "file"],
  ["nul.txt", "_nul.txt"],
  [`${"长".repeat(300)}.pdf`, `${"长".repeat(65)}.pdf`],
])("the name %j becomes %j", async (name, safe) => {
  const file = await served.mei.upload(name, "a");
  const disposition = (await fetch(file.url)).headers.get("content-disposition");
  expect([file.name, disposition]).toEqual([safe, expect.stringMatching(/^attachment; filename=[ -~]+$/)]);
  if (/[^ -~]/.test(safe)) expect(disposition).toContain(`filename*=UTF-8''${encodeURIComponent(safe)}`);
});

test("any name becomes one segment of a path", async () => {
  const names = fc.string({
    unit: fc.oneof(fc.constantFrom(..."./\\ \0"), fc.string({ unit: "binary", maxLength: 1 })),
  });
  const isOneSegment = async (name) => /^(?!\.+$)[^/\\\0]+$/.test((await completeLabel({ name })).name);
  await fc.assert(fc.asyncProperty(names, isOneSegment), { seed: 1 });
});

test.each(["a.html", "a.svg", "a.js", "a.css", "a.xml"])("%s is no page or script of our origin", async (name) => {
  const { headers } = await fetch((await served.mei.upload(name, "<script>alert(1)</script>")).url);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "x-content-type-options": "nosniff",
    "content-security-policy": expect.stringContaining("sandbox"),
  });
});

test("a body is stored as it is, whatever its type, and HEAD gives its size", async () => {
  const { mei } = served;
  const { file } = await mei.send("{ not JSON", "?name=a", { "content-type": "application/json; charset=GBK" });
  expect([file.contentType, await textAt(file.url)]).toEqual(["application/json; charset=gbk", "{ not JSON"]);
  expect((await fetch(file.url, { method: "HEAD" })).headers.get("content-length")).toBe("10");
});

const FORM = { "content-type": "multipart/form-data; boundary=b" };
const PART = '--b\r\nContent-Disposition: form-data; name="f"; filename="a.txt"\r\n\r\nhello';

test.each([
  ["a body with no name", "hello", {}, "?name="],
  ["a form with no file", formOf("text"), {}, "no file"],
  ["a form with two files", formOf(new File(["a"], "a"), new File(["b"], "b")), {}, "several files"],
  ["a form that ends inside its file", PART, FORM, "cut short"],
  ["a form with no last boundary", `${PART}\r\n--b\r\n`, FORM, "cut short"],
  ["a form with no boundary", PART, { "content-type": "multipart/form-data" }, "boundary"],
  ["a form with an endless boundary", PART, { "content-type": FORM["content-type"] + "b".repeat(300) }, "boundary"],
  ["a compressed body", PART, { ...FORM, "content-encoding": "gzip" }, "Content-Encoding"],
  ["a key that would not be honoured", PART, { ...FORM, "idempotency-key": "a" }, "Idempotency-Key"],
])("%s is refused, and leaves nothing", async (_, body, headers, words) => {
  const before = onDisk(served);
  expect(await served.mei.send(body, "", headers)).toMatchObject({
    status: 400,
    error: { message: expect.stringContaining(words) },
  });
  expect(onDisk(served)).toEqual(before);
});

test("another site's page cannot upload", async () => {
  const { send } = withFiles(await desk({ clients: [] }, { SKILLS_API_KEY: "" }));
  expect((await send(formOf(new File(["a"], "a")), "", { origin: "https://other.example" })).status).toBe(403);
});

test("an upload outlasts the deadline that ends any other slow request", async () => {
  const { app, mei } = await desk();
  Object.assign(app.server, { requestTimeout: 200, headersTimeout: 100 });
  const upload = await mei.beginUpload({ "content-length": 2 });
  upload.write("a");
  const other = await mei.beginUpload({ "content-length": 2, "content-type": "application/json" }, "/batch");
  await once(other.resume(), "close");
  upload.write("b");
  expect(`${await once(upload, "data")}`).toContain('"size":2');
});

test("a folder that cannot be written refuses a file without naming its path", async () => {
  const { mei, root } = await desk([], {}, { ".data/files": "in the way" });
  const { error } = await mei.send("a", "?name=a");
  expect([error.code, error.message.includes(root)]).toEqual(["STORE_UNAVAILABLE", false]);
  expect((await mei.get("/files")).body.files).toEqual([]);
});

test("a caller has 100 uploads under way at most", async () => {
  const place = await desk();
  const sockets = await Promise.all(Array.from({ length: 100 }, () => place.mei.beginUpload({ "content-length": 9 })));
  await eventually(() => expect(onDisk(place)).toHaveLength(100));
  expect([(await place.mei.send("a", "?name=a")).status, (await place.boss.send("a", "?name=a")).status]).toEqual([
    429, 200,
  ]);
  for (const socket of sockets) socket.destroy();
  await eventually(async () => expect((await place.mei.send("a", "?name=a")).status).toBe(200));
});

test("a removed client's upload link stays ended, though an upload through it was under way", async () => {
  const place = await desk();
  const { url } = (await place.mei.post("/files/requests")).body;
  const socket = await withFiles(place.as()).beginUpload(
    { "content-length": 2 },
    `${url.slice(place.url.length)}&name=a`,
  );
  socket.write("a");
  await eventually(() => expect(onDisk(place)).toHaveLength(1));
  place.save({ clients: CLIENTS.filter(({ name }) => name !== "mei"), skills: [] });
  await place.skills.reload();
  await eventually(async () => expect((await fetch(url)).status).toBe(404));
  socket.write("b");
  expect(`${await once(socket, "data")}`).toContain("503");
  expect((await fetch(url, { method: "POST", body: formOf(new File(["a"], "a")) })).status).toBe(404);
});

test("in another app, links have its prefix, also for a call that came by no request", async () => {
  const { skills } = await open(project([]));
  const app = fastify({ forceCloseConnections: true }).register(skillRoutes, { dispatcher: skills, prefix: "/tools" });
  onTestFinished(() => app.close());
  const url = `${await app.listen({ port: 0, host: "127.0.0.1" })}/tools`;
  const files = [await withFiles(client(url)).upload("a", "你好"), await skills.files.create({}, ["你", "好"])];
  for (const file of files) expect([file.url.startsWith(url), await textAt(file.url)]).toEqual([true, "你好"]);
});

test("a secret is blanked out wherever the chunks are cut", async () => {
  const bytes = Buffer.from("a secret-密钥-1 b secret-密钥-1secret-密钥-");
  const cuts = fc.uniqueArray(fc.nat(bytes.length)).map((all) => [0, ...all.sort((a, b) => a - b), bytes.length]);
  const property = fc.asyncProperty(cuts, async (at) => {
    const chunks = at.slice(1).map((end, index) => bytes.subarray(at[index], end));
    let text = Buffer.alloc(0);
    for await (const chunk of withoutSecrets(chunks, ["secret-密钥-1"])) text = Buffer.concat([text, chunk]);
    expect(`${text}`).toBe(`a ${"*".repeat(15)} b ${"*".repeat(15)}secret-密钥-`);
  });
  await fc.assert(property, { seed: 1 });
});

const AWS = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "secret" };

test.each([
  ["s3://b/p", { ...AWS, AWS_REGION: "cn-north-1" }, "https://s3.cn-north-1.amazonaws.com.cn/b/p/"],
  ["https://id:secret@b.example.com?region=x", {}, "https://b.example.com/"],
])("the bucket %s is at its address", (SKILLS_FILES_URL, env, url) => {
  const { bucket } = filesLocation({ SKILLS_FILES_URL, ...env });
  expect([bucket.url, bucket.keys().secretAccessKey]).toEqual([url, "secret"]);
});

test.each([{ SKILLS_FILES_URL: "s3://other" }, { AWS_ENDPOINT_URL: "https://other.example.com" }])(
  "keys that come with %j do not go to the old bucket",
  (moved) => {
    const env = { SKILLS_FILES_URL: "s3://b", ...AWS };
    const { bucket } = filesLocation(env);
    Object.assign(env, moved, { AWS_ACCESS_KEY_ID: "other" });
    expect(bucket.keys().accessKeyId).toBe("id");
  },
);

test.each(["s3://b", "b/p", "https://id:sec/ret@host/b", "https://id:12/34@host/b", "s3://id:secret@b?ssl=no"])(
  "the setting %s is refused, and not repeated",
  (SKILLS_FILES_URL) => {
    expect(() => filesLocation({ SKILLS_FILES_URL })).toThrow(/^SKILLS_FILES_URL (?!.*id:)/);
  },
);

test("downloads that wait behind another on a connection end with it", async () => {
  const { mei, url } = await desk();
  const file = await mei.upload("a", Buffer.alloc(20 * MB));
  const socket = connect(new URL(url).port, "127.0.0.1");
  const status = async () => (await fetch(file.url, { method: "HEAD" })).status;
  const get = `GET ${file.url.slice(url.length)} HTTP/1.1\r\nHost: localhost\r\n\r\n`;
  socket.write(get.repeat(150));
  // A probe that came first would take one of the places, and leave it free.
  await once(socket, "readable");
  await eventually(async () => expect(await status()).toBe(429));
  socket.destroy();
  const statuses = () => Promise.all(Array.from({ length: 20 }, status));
  await eventually(async () => expect(await statuses()).toEqual(Array(20).fill(200)));
});
