import { isUtf8 } from "node:buffer";
import { realpath } from "node:fs/promises";
import { extname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type SkillContext, SkillError } from "skill-dispatcher";
import { withFile } from "../files/opened.ts";
import { type FileContext, inWorkspace, notUtf8 } from "../files/workspace.ts";
import { clip, pageOf, partOf } from "../parts.ts";
import { type Diagnostic, type Position, type ServerSetting, unavailable } from "./language-server.ts";
import { serverFor, stopServers } from "./servers.ts";
import type { LspArgs } from "./types.generated.ts";

type Context = SkillContext<{ servers?: ServerSetting[] } | undefined> & FileContext;
type Link = {
  uri?: string;
  range?: { start: Position };
  targetUri?: string;
  targetSelectionRange?: { start: Position };
};
type Markup = string | { value: string };
type Source = Awaited<ReturnType<typeof readSource>>;

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_LOCATIONS = 5000;
const STRING = /(["'`])(?:\\.|(?!\1)[^\\])*\1/g;
const SEVERITIES = ["error", "error", "warning", "information", "hint"];

/** Drops a byte-order mark, as language servers do when they read a file. */
const readSource = (path: string, ctx: Context) =>
  inWorkspace(path, ctx, async (target) => {
    const bytes = await withFile(target, (file) => file.readFile(), MAX_FILE_BYTES);
    if (!isUtf8(bytes)) throw notUtf8(target);
    const text = new TextDecoder().decode(bytes);
    return { ...target, text, lines: text.split(/\r\n?|\n/) };
  });

function settingFor(path: string, { config }: Context) {
  const ending = extname(path).toLowerCase();
  const settings = config?.servers ?? [];
  if (!Array.isArray(settings) || settings.some(({ command, languages }) => !Array.isArray(command) || !languages))
    throw unavailable('"config.servers" must be a list, with a "command" list and "languages" in each.');
  const setting = settings.find(({ languages }) => Object.hasOwn(languages, ending));
  if (!setting) throw unavailable(`No language server is set for ${ending || "such"} files.`);
  return { setting, languageId: setting.languages[ending] as string };
}

/** Callers count characters, and the protocol counts UTF-16 units. */
function positionIn({ lines }: Source, { line, column, symbol }: LspArgs): Position {
  if (line === undefined) throw new SkillError("Give the symbol's line, and its name or its column.");
  const text = lines[line - 1];
  if (text === undefined) throw new SkillError(`The file has ${lines.length} lines.`);
  const characters = [...text];
  if (column !== undefined && column > characters.length + 1)
    throw new SkillError(`Line ${line} has ${characters.length} characters.`);
  const atColumn = characters.slice(0, (column ?? 1) - 1).join("").length;
  if (symbol === undefined && column !== undefined) return { line: line - 1, character: atColumn };
  const word = new RegExp(
    `(?<![\\p{ID_Continue}$])${symbol?.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![\\p{ID_Continue}$])`,
    "gu",
  );
  const offsetsIn = (source: string) => (symbol ? Array.from(source.matchAll(word), ({ index }) => index) : []);
  const inCode = offsetsIn(text.replace(STRING, (literal) => " ".repeat(literal.length)));
  const offsets = column === undefined && inCode.length > 0 ? inCode : offsetsIn(text);
  const [nearest] = offsets.sort((a, b) => Math.abs(a - atColumn) - Math.abs(b - atColumn));
  if (!symbol || nearest === undefined)
    throw new SkillError(`Give a symbol that is in line ${line}, or a column. It reads: ${clip(text, 300)}`);
  // Of "shop.total", it is the last name that is meant.
  return { line: line - 1, character: nearest + symbol.lastIndexOf(".") + 1 };
}

function locationIn({ lines }: Source, { line, character }: Position) {
  const text = lines[line] ?? "";
  return { line: line + 1, column: [...text.slice(0, character)].length + 1, text: clip(text.trim(), 200) };
}

/** Those outside the workspace are only counted. */
async function locationsOf(reply: unknown, offset: number, ctx: Context) {
  const all = [reply ?? []].flat() as Link[];
  const links = all.slice(0, MAX_LOCATIONS);
  const sources = new Map<string, Source | undefined>();
  const locations = [];
  for (const { uri = "", targetUri = uri, range, targetSelectionRange = range } of links) {
    if (!sources.has(targetUri) && targetUri.startsWith("file:"))
      sources.set(targetUri, await readSource(fileURLToPath(targetUri), ctx).catch(() => undefined));
    const source = sources.get(targetUri);
    if (source && targetSelectionRange)
      locations.push({ path: source.shown, ...locationIn(source, targetSelectionRange.start) });
  }
  const { items, next_offset } = pageOf(locations, offset);
  const rest = all.length - links.length;
  const more = rest > 0 ? `${rest} more are left out of every page. Use search_in_files for those.` : undefined;
  return { more, locations: items, outside_workspace: links.length - locations.length || undefined, next_offset };
}

function diagnosticsOf(found: Diagnostic[], source: Source, offset: number) {
  const diagnostics = found
    .toSorted((a, b) => (a.severity ?? 1) - (b.severity ?? 1))
    .map(({ range, severity = 1, code, message }) => ({
      severity: SEVERITIES[severity],
      ...locationIn(source, range.start),
      code,
      message: clip(message, 1000),
    }));
  const { items, next_offset } = pageOf(diagnostics, offset);
  return { diagnostics: items, next_offset };
}

export async function lsp(args: LspArgs, ctx: Context) {
  const { operation, path, offset } = args;
  const { setting, languageId } = settingFor(path, ctx);
  const source = await readSource(path, ctx);
  const server = serverFor(setting, ctx.paths.root, await realpath(ctx.paths.workspace));
  const document = { uri: pathToFileURL(source.real).href, languageId, text: source.text };
  if (operation === "diagnostics") return diagnosticsOf(await server.diagnose(document, ctx.signal), source, offset);
  const params = { position: positionIn(source, args), context: { includeDeclaration: true } };
  const reply = await server.ask(`textDocument/${operation}`, document, params, ctx.signal);
  if (operation !== "hover") return locationsOf(reply, offset, ctx);
  const contents = [(reply as { contents: Markup | Markup[] } | null)?.contents ?? []].flat();
  return partOf(
    contents
      .map((part) => (typeof part === "string" ? part : part.value))
      .join("\n\n")
      .trim(),
    offset,
  );
}

export function dispose(): void {
  stopServers();
}
