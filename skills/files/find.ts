import type { Stats } from "node:fs";
import { type FileHandle, lstat, readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { runProcess, SkillError } from "skill-dispatcher";
import { withFile, withFolder } from "./opened.ts";
import type {
  GlobArgs,
  GlobResult,
  ListDirectoryArgs,
  ListDirectoryResult,
  SearchInFilesArgs,
  SearchInFilesResult,
} from "./types.generated.ts";
import { type FileContext, inWorkspace, isUtf16, type WorkspacePath } from "./workspace.ts";

const MAX_LISTED = 200;
const MAX_SEARCHED_BYTES = 64 * 1024 * 1024;
const SHOWN_BYTES = 400;
/** Links are not followed. The project's own .gitignore, further up, may well name the whole workspace. */
const RIPGREP = [
  rgPath,
  "--no-config",
  "--hidden",
  "--no-ignore-parent",
  "--no-ignore-global",
  "--no-messages",
  "--sort=path",
];

function typeOf(stats: Stats | undefined): ListDirectoryResult["entries"][number]["type"] {
  if (stats?.isFile()) return "file";
  if (stats?.isDirectory()) return "directory";
  return stats?.isSymbolicLink() ? "link" : "other";
}

export const list_directory = ({ path }: ListDirectoryArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, (target) =>
    withFolder(target.real, target, async (folder): Promise<ListDirectoryResult> => {
      const names = (await readdir(folder)).filter((name) => !target.isPrivate(join(target.real, name))).sort();
      const entries = await Promise.all(
        names.slice(0, MAX_LISTED).map(async (name) => {
          const stats = await lstat(join(folder, name)).catch(() => undefined);
          return { name, type: typeOf(stats), size: stats?.isFile() ? stats.size : undefined };
        }),
      );
      const rest = names.length - entries.length;
      return { more: rest > 0 ? `${rest} more are not shown. Use glob to narrow them down.` : undefined, entries };
    }),
  );

interface Found<T> {
  name: string;
  item(path: string): T;
  /**
   * Verifies the match against the file in the workspace, since ripgrep may have followed a folder swapped for a link.
   */
  confirm(file: WorkspacePath): Promise<boolean>;
}

/** Reads ripgrep's records until there is one more than `limit`. */
async function ripgrep<T>(
  target: WorkspacePath,
  args: string[],
  separator: string,
  limit: number,
  ctx: FileContext,
  parse: (record: string) => Found<T> | undefined,
) {
  if (args.join().includes("\0")) throw new SkillError("A pattern cannot hold a NUL character.");
  const isFolder = (await stat(target.real)).isDirectory();
  if (!isFolder) await withFile(target, async () => {}, MAX_SEARCHED_BYTES);
  const cwd = isFolder ? target.real : dirname(target.real);
  const finds: { found: Found<T>; real: string }[] = [];
  const enough = new AbortController();
  let [partial, stderr] = ["", ""];
  const onOutput = (text: string, stream: string) => {
    if (stream === "stderr") stderr += text.slice(0, 1000);
    if (stream === "stderr" || enough.signal.aborted) return;
    const records = text.split(separator);
    records[0] = partial + records[0];
    partial = records.pop() as string;
    for (const found of records.map(parse)) {
      const real = found && join(cwd, found.name);
      if (real && !target.isPrivate(real) && finds.push({ found, real }) > limit) enough.abort();
    }
  };
  const argv = [...RIPGREP, ...args, "--glob=!.git", "--", isFolder ? "." : `./${basename(target.real)}`];
  const { exitCode } = await runProcess(argv, {
    cwd,
    env: {},
    signal: AbortSignal.any([ctx.signal, enough.signal]),
    onOutput,
  });
  if (exitCode === 2 && /regex|glob|pattern/.test(stderr))
    throw new SkillError(`The pattern is not valid: ${stderr.replace(/^rg: /, "").trim()}`);
  const items: T[] = [];
  for (const { found, real } of finds.slice(0, limit)) {
    if (await found.confirm({ ...target, real }).catch(() => false)) items.push(found.item(target.show(real)));
  }
  return { items, hasMore: finds.length > limit };
}

export const glob = ({ pattern, path }: GlobArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, async (target): Promise<GlobResult> => {
    const relative = pattern.startsWith(`${target.real}/`) ? pattern.slice(target.real.length) : pattern;
    const args = ["--files", "--null", "--no-ignore", `--glob=/${relative.replace(/^\.?\//, "")}`];
    const { items, hasMore } = await ripgrep(target, args, "\0", MAX_LISTED, ctx, (name) => ({
      name,
      item: (shown) => shown,
      confirm: (file) =>
        withFolder(dirname(file.real), file, async (folder) =>
          (await lstat(join(folder, basename(file.real)))).isFile(),
        ),
    }));
    return { more: hasMore ? "There are more. Narrow the pattern or the path." : undefined, files: items };
  });

async function holdsAt(file: FileHandle, bytes: Buffer, offset: number): Promise<boolean> {
  const read = async (length: number, position: number) =>
    (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
  const mark = await read(2, 0);
  // ripgrep's offsets do not count a byte-order mark, and for UTF-16 they are those of the text as UTF-8.
  if (!isUtf16(mark)) return (await read(bytes.length + 3, offset)).includes(bytes);
  const text = new TextDecoder(mark[0] === 0xff ? "utf-16le" : "utf-16be").decode(await file.readFile());
  return Buffer.from(text).includes(bytes, offset);
}

/** A match of ripgrep's `--json`. Of a long line, it keeps the part around the match. */
function parseMatch(record: string): Found<SearchInFilesResult["matches"][number]> | undefined {
  const { type, data } = JSON.parse(record);
  if (type !== "match" || data.path.text === undefined) return undefined;
  const bytes = data.lines.text === undefined ? Buffer.from(data.lines.bytes, "base64") : Buffer.from(data.lines.text);
  const start = bytes.length > SHOWN_BYTES ? Math.max(0, (data.submatches[0]?.start ?? 0) - SHOWN_BYTES / 4) : 0;
  const part = bytes.toString("utf8", start, start + SHOWN_BYTES).replace(/^\ufffd+|\ufffd+$|\r?\n$/g, "");
  const text = `${start > 0 ? "…" : ""}${part}${start + SHOWN_BYTES < bytes.length ? "…" : ""}`;
  const shown = Buffer.from(bytes.subarray(start, start + SHOWN_BYTES));
  return {
    name: data.path.text,
    item: (path) => ({ path, line: data.line_number, text }),
    confirm: (target) => withFile(target, (file) => holdsAt(file, shown, data.absolute_offset + start)),
  };
}

export const search_in_files = ({ pattern, path, include, limit }: SearchInFilesArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, async (target): Promise<SearchInFilesResult> => {
    // The pattern consumes the rest of its line, or a long line would be reported with millions of matches.
    const args = [
      "--json",
      "--crlf",
      `--max-filesize=${MAX_SEARCHED_BYTES}`,
      `--regexp=(?:${pattern}).*`,
      ...(include ? [`--glob=${include}`] : []),
    ];
    const { items, hasMore } = await ripgrep(target, args, "\n", limit, ctx, parseMatch);
    return {
      more: hasMore ? "There are more matches. Narrow the pattern, path or include, or raise limit." : undefined,
      matches: items,
    };
  });
