import { existsSync, statSync } from "node:fs";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { freePort } from "../support/free-port.ts";
import { mcpClient } from "../support/mcp.ts";
import { cli, project } from "../support/project.ts";

test("init --sql gives an MCP client a database to ask", async () => {
  const { root, path } = project(undefined, { "数据 #1/Shop.db": "" });
  new Sqlite(path("数据 #1/Shop.db")).exec("create table 订单 (total integer); insert into 订单 values (2), (3)");
  const { code, stderr } = await cli(["init", "assistant", "--sql", "sqlite:数据 #1/Shop.db"], { cwd: root });
  expect([code, stderr]).toEqual([0, expect.stringContaining("can read 1 table of SQLite")]);
  expect(statSync(path("assistant/.env")).mode & 0o077).toBe(0);
  const { args } = JSON.parse(/^\{"mcpServers.*/m.exec(stderr)[0]).mcpServers.shop;
  const { call } = await mcpClient("2026", args.slice(2));
  expect((await call("shop_tables", { search: "订单" })).structuredContent.tables).toMatchObject([{ name: "订单" }]);
  expect((await call("shop_query", { sql: "select sum(total) as n from 订单" })).structuredContent.rows).toEqual([
    { n: 5 },
  ]);
});

test("a database that is down is reported, and its URL is in .env alone, beside what was there", async () => {
  const { root, read } = project(undefined, { ".env": "PORT=4000", ".gitignore": "dist" });
  const url = `postgres://ann:it's-hunter2@127.0.0.1:${await freePort()}/skills`;
  const { code, stderr } = await cli(["init", "--sql", url], { cwd: root });
  expect([code, stderr]).toEqual([1, expect.stringContaining("cannot be reached (ECONNREFUSED)")]);
  expect(stderr + read("registry/skills.json")).not.toContain("hunter2");
  expect(read(".env")).toBe(`PORT=4000\nEXPLORED_DATABASE_URL=\`${url}\`\n`);
  expect(read(".gitignore")).toBe("dist\n.env\n");
});

test.each([
  ["sqlite:gone.db", "no SQLite file"],
  ["shop.db", "begins postgres://"],
  ["mysql://h/db?tls-version=1", "not supported"],
  ["postgres://h/shop", "sets SHOP_DATABASE_URL already"],
])("init --sql %s is refused, and writes nothing", async (url, words) => {
  const { root, registry } = project(undefined, { ".env": "SHOP_DATABASE_URL=sqlite:other.db" });
  const { code, stderr } = await cli(["init", "--sql", url], { cwd: root });
  expect([code, stderr]).toEqual([1, expect.stringContaining(words)]);
  expect(existsSync(registry)).toBe(false);
});
