import { isDeepStrictEqual } from "node:util";
import type { ConnectionRecord } from "../../core/registry/connection.ts";
import { schemaErrorsOf } from "../../core/registry/skill.ts";
import type { JsonObject } from "../../util/json.ts";
import { defined, listOf, objectsIn, valueAt } from "../../util/json.ts";
import { SetupError } from "../../util/setup-error.ts";
import { clip, messageOf, uniqueName } from "../../util/text.ts";
import { dereference, Unsupported } from "./document.ts";
import { givesFile } from "./media.ts";
import type { HttpRecord } from "./names.ts";
import { snakeCase } from "./names.ts";
import type { Operation } from "./operations.ts";
import { chooseOperations, normalizedSpec, operationsOf } from "./operations.ts";
import type { UserScheme } from "./per-user.ts";
import { chooseUserScheme, securityBeside, userCredentials } from "./per-user.ts";
import { RequestBuilder } from "./request.ts";
import type { SecurityRequirement } from "./security.ts";
import { credentialsFor, securityOf, tokenPaths, variableFor } from "./security.ts";
import { upgradeHead } from "./swagger.ts";

export interface ImportOptions {
  baseUrl?: string;
  tag?: string[];
  operation?: string[];
  envPrefix?: string;
  perUser?: boolean;
  /** With `perUser`: the OAuth server and the scopes, in place of the document's. */
  issuer?: string;
  scope?: string;
  /** Where the document was read from. */
  location: URL;
  /** What its first connection is called. */
  connectionName: string;
  /** The skills of an earlier import, whose names are kept. */
  earlier: HttpRecord[];
}

const SAFE_METHODS = ["GET", "HEAD", "QUERY"];
const SENDABLE_METHODS = [...SAFE_METHODS, "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

export const isUrlOrVariable = (text: string): boolean => /^(https?:\/\/|\{\{\s*env\.)/.test(text);

function prefixFromTitle(document: JsonObject): string {
  const title = snakeCase(`${dereference(document, document.info).title ?? ""}`).replace(/^\d/, "api_$&");
  return title.split("_").slice(0, 2).join("_") || "api";
}

class Importer {
  readonly connections: Record<string, ConnectionRecord> = {};
  readonly #prefix: string;
  readonly #userScheme?: UserScheme;

  constructor(
    private readonly document: JsonObject,
    private readonly operations: Operation[],
    private readonly options: ImportOptions,
  ) {
    this.#prefix = options.envPrefix ?? prefixFromTitle(document);
    const specs = operations.map(({ spec }) => spec);
    if (options.perUser) this.#userScheme = chooseUserScheme(document, specs, options.issuer);
  }

  /** `onSkip` is called for each optional part that cannot be sent. */
  toSkill(operation: Operation, onSkip: (what: string) => void): HttpRecord {
    const { document } = this;
    const { method, path, name } = operation;
    if (!SENDABLE_METHODS.includes(method)) throw new Unsupported(`${method} requests cannot be sent`);
    const spec = normalizedSpec(document, operation);
    const security = this.#userScheme ? securityBeside(this.#userScheme, document, spec) : securityOf(document, spec);
    const parameters = objectsIn(spec.parameters);
    const request = new RequestBuilder(document, method, path, onSkip);
    request.addParameters(parameters);
    request.addBody(dereference(document, spec.requestBody));
    for (const [scheme, { in: location, name: cookie }] of security)
      if (location === "cookie") request.addCookieKey(`${cookie}`, variableFor(this.#prefix, scheme, "KEY"));

    const { http, ...rest } = request.finish();
    const [schemaError] = schemaErrorsOf({ name, description: "", ...rest });
    if (schemaError) throw new Unsupported(schemaError.message);
    const texts = new Set([spec.summary, spec.description].map((text) => `${text ?? ""}`.trim()).filter(Boolean));
    const tags = listOf(spec.tags).map(String).filter(Boolean);
    const needsHeader = parameters.some(
      (each) => each.in === "header" && each.required && /^authorization$/i.test(`${each.name}`),
    );
    const isDownload = method !== "HEAD" && givesFile(document, spec);
    return defined({
      name,
      description: clip([...texts].join("\n"), 1024) || `${method} ${path}`,
      tags: tags.length > 0 ? tags : undefined,
      readOnly: SAFE_METHODS.includes(method) || undefined,
      ...rest,
      http: {
        connection: this.#connectionFor(operation, security, needsHeader),
        ...http,
        ...(isDownload && { as: "file" }),
      },
    });
  }

  /** Operations with the same server and credentials share a connection. */
  #connectionFor(operation: Operation, security: SecurityRequirement, needsHeader: boolean): string {
    const { options, connections } = this;
    const written = this.#serverOf(operation);
    const baseUrl = (options.baseUrl ?? written).replace(/\/+$/, "");
    if (!isUrlOrVariable(baseUrl))
      throw new SetupError("There is no full server URL. Pass --base-url https://api.example.com.");
    const tokenUrlFor = (url: string) => {
      if (written.includes("://") && url.startsWith(`${written}/`)) return baseUrl + url.slice(written.length);
      if (url.includes("://")) return url;
      const isOwnOperation = this.operations.some(({ path }) => path === url);
      return url.startsWith("/") && !isOwnOperation && URL.canParse(baseUrl)
        ? new URL(url, baseUrl).href
        : `${baseUrl}/${url.replace(/^\//, "")}`;
    };
    const scopesOf = (scheme: string) => this.#scopesOf(scheme);
    const naming = { prefix: this.#prefix, scopesOf, tokenUrlFor };
    const shared = credentialsFor(security, naming);
    const own = this.#userScheme && userCredentials(this.#userScheme, naming, options.scope);
    const http = { baseUrl, ...shared, ...own };
    for (const place of ["headers", "query"] as const)
      if (own?.[place]) http[place] = { ...shared[place], ...own[place] };
    const hasHeader =
      own || http.basic || http.oauth || Object.keys(http.headers ?? {}).some((name) => /^authorization$/i.test(name));
    if (needsHeader && !hasHeader)
      http.headers = { ...http.headers, authorization: `{{${variableFor(this.#prefix, "", "AUTHORIZATION")}}}` };

    const names = Object.keys(connections);
    const same = names.find((name) => isDeepStrictEqual(connections[name], { http }));
    const ending = names.length > 0 ? `_${snakeCase(security.map(([name]) => name).join()) || "plain"}` : "";
    const name = same ?? uniqueName(options.connectionName + ending, new Set(names));
    connections[name] = { http };
    return name;
  }

  #serverOf({ spec, item }: Operation): string {
    const { document, options } = this;
    const server = dereference(document, [spec, item, document].flatMap(({ servers }) => listOf(servers))[0]);
    const variable = (_: string, name: string) =>
      `${dereference(document, dereference(document, server.variables)[name]).default}`;
    const url = `${server.url ?? "/"}`.replace(/\{([^}]+)\}/g, variable);
    return ((options.location.protocol !== "file:" && URL.parse(url, options.location.href)?.href) || url).replace(
      /\/+$/,
      "",
    );
  }

  #scopesOf(scheme: string): string[] {
    const requirements = this.operations.flatMap(({ spec }) => listOf(spec.security ?? this.document.security));
    return [...new Set(requirements.flatMap((requirement) => listOf(valueAt(requirement, [scheme])).map(String)))];
  }
}

/** A document's operations as `http` skills and their connections, and what had to be skipped, each with the reason. */
export function importOperations(read: JsonObject, options: ImportOptions) {
  const document = read.swagger ? upgradeHead(read, options.location) : read;
  const skipped: string[] = [];
  const operations = chooseOperations(operationsOf(document, options.earlier, skipped), options.tag, options.operation);
  const importer = new Importer(document, operations, options);
  const givesTokens = tokenPaths(document);
  const skills: HttpRecord[] = [];
  for (const operation of operations) {
    const label = `${operation.method} ${operation.path}`;
    try {
      if (operation.method === "POST" && givesTokens.includes(operation.path))
        throw new Unsupported("it gives tokens, which the connection fetches by itself");
      skills.push(importer.toSkill(operation, (what) => skipped.push(`part of ${label}: ${what}`)));
    } catch (error) {
      if (error instanceof SetupError) throw error;
      skipped.push(`${label}: ${messageOf(error)}`);
    }
  }
  return { connections: importer.connections, skills, skipped };
}
