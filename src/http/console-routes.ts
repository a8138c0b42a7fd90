import { readFile } from "node:fs/promises";
import type { FastifyInstance } from "fastify";
import type { Service } from "../service.ts";
import { packagePath } from "../util/package.ts";
import { checkHostAndOrigin } from "./guard.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
};

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="4" fill="#2b55cc"/><path d="M3 8h4l5-4M7 8h6M7 8l5 4" stroke="#fff" stroke-width="1.5" fill="none"/></svg>`;

const page = (prefix: string) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>skill-dispatcher</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(ICON)}">
<link rel="stylesheet" href="${encodeURI(prefix)}/console/app.css">
<script type="module" src="${encodeURI(prefix)}/console/app.js"></script>
</html>`;

/** The console's files hold no data, so they need no key. */
export function addConsoleRoutes(app: FastifyInstance, service: Service): void {
  const serve = (url: string, type: string, body: () => string | Promise<Buffer>) =>
    app.get(url, (request, reply) => {
      checkHostAndOrigin(request, service);
      reply.headers(HEADERS).type(`${type}; charset=utf-8`);
      return body();
    });
  serve("/", "text/html", () => page(app.prefix));
  serve("/console/app.js", "text/javascript", () => readFile(packagePath("dist/console/app.js")));
  serve("/console/app.css", "text/css", () => readFile(packagePath("dist/console/app.css")));
}
