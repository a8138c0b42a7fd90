import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, vi } from "vitest";
import { behindNginx } from "../support/nginx.ts";

const axe = createRequire(import.meta.url)("axe-core").source;
const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
afterAll(() => browser.close());
vi.setConfig({ testTimeout: 90_000 });

/** With BEHIND_NGINX set, every test goes through it. */
export const addressOf = ({ url }) => (process.env.BEHIND_NGINX ? behindNginx(url) : url);

const LOOKS = [
  ["dark", 390, true],
  ["light", 1280, true],
  ["dark", 1280, false],
  ["light", 390, false],
];

/** Checks a page in both themes and languages, and at phone width. SCREENSHOTS names a folder for pictures of it. */
async function audit(page, name) {
  if (process.env.BEHIND_NGINX) return;
  await page.evaluate(axe);
  for (const [colorScheme, width, isChinese] of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await page.evaluate(
      (wanted) => document.querySelector(`button[lang=${wanted}]`)?.click(),
      isChinese ? "zh-CN" : "en",
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}-${width}.png` });
    const { violations } = await page.evaluate(() => window.axe.run());
    const grave = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    expect(grave.map(({ id, nodes }) => `${id} ${nodes[0].html}`)).toEqual([]);
    const tooWide = () =>
      [...document.querySelectorAll("html, .page, .messages")].filter((box) => box.scrollWidth > box.clientWidth)
        .length;
    expect(await page.evaluate(tooWide), `${name} at ${width}`).toBe(0);
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}

function handsOn(page) {
  const button = (name) => page.getByRole("button", { name, exact: true });
  return {
    page,
    button,
    audit: (name) => audit(page, name),
    see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    press: (name) => button(name).first().click(),
    follow: (name) => page.getByRole("link", { name }).first().click(),
    gone: (text) => page.getByText(text).filter({ visible: true }).first().waitFor({ state: "hidden" }),
    field: (name) => page.getByLabel(name).first(),
    texts: (selector) => page.locator(selector).allTextContents(),
  };
}

/** Signs in with any `key`. Fails on an error of the page's own, and on any request to a host that is not expected. */
export async function visit(served, hash = "", { locale = "en-US", hosts = [], address, key, ...more } = {}) {
  const url = address ?? (await addressOf(served));
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale, ...more });
  const faults = [];
  context.setDefaultTimeout(15_000);
  const isFault = (entry) => entry.type() === "error" && !entry.text().startsWith("Failed to load resource");
  context
    .on("console", (entry) => isFault(entry) && entry.page()?.url().startsWith(url) && faults.push(entry.text()))
    .on("weberror", (error) => faults.push(error.error().message));
  const isExpected = (request) => [url, ...hosts].some((start) => request.url().startsWith(start));
  context.on("request", (request) => isExpected(request) || faults.push(request.url()));
  onTestFinished(() => context.close().then(() => expect(faults).toEqual([])));
  const openTab = async (at = hash) => {
    const page = await context.newPage();
    await page.goto(`${url}/${at}`);
    return handsOn(page);
  };
  const tab = await openTab();
  if (key) {
    await tab.page.locator("input[type=password]").fill(key);
    await tab.page.keyboard.press("Enter");
    await tab.page.locator("header").waitFor();
  }
  return { ...tab, openTab, context };
}
