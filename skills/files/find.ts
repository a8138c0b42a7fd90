import { lstat, readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { runProcess, SkillError } from "skill-dispatcher";
import type {
  GlobArgs,
  GlobResult,
  ListDirectoryArgs,
  ListDirectoryResult,
  SearchInFilesArgs,
  SearchInFilesResult,
} from "./types.generated.ts";
import { type FileContext, inWorkspace, type Place, statFile } from "./workspace.ts";

const MAX_LISTED = 200;
/** Links are not followed. The project's own .gitignore, further up, may well name the whole workspace. */
const RIPGREP = [
  rgPath,
  "--no-config",
  "--hidden",
  "--no-ignore-parent",
  "--no-ignore-global",
  "--no-messages",
  "--null",
  "--sort=path",
];

export const list_directory = ({ path }: ListDirectoryArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, async ({ real, isPrivate }): Promise<ListDirectoryResult> => {
    const names = (await readdir(real)).filter((name) => !isPrivate(join(real, name))).sort();
    const entries = await Promise.all(
      names.slice(0, MAX_LISTED).map(async (name) => {
        const stats = await lstat(join(real, name)).catch(() => undefined);
        if (stats?.isFile()) return { name, type: "file" as const, size: stats.size };
        return {
          name,
          type: stats?.isDirectory()
            ? ("directory" as const)
            : stats?.isSymbolicLink()
              ? ("link" as const)
              : ("other" as const),
        };
      }),
    );
    const rest = names.length - entries.length;
    return { more: rest > 0 ? `${rest} more are not shown. Use glob to narrow them down.` : undefined, entries };
  });

/** Reads ripgrep's records, each of which starts with a path, until `pick` has given one more than `limit`. */
async function ripgrep<T>(
  place: Place,
  args: string[],
  record: RegExp,
  limit: number,
  ctx: FileContext,
  pick: (real: string, match: string[]) => T,
) {
  if (args.join().includes("\0")) throw new SkillError("A pattern cannot hold a NUL character.");
  const isFolder = (await stat(place.real)).isDirectory();
  if (!isFolder) await statFile(place);
  const cwd = isFolder ? place.real : dirname(place.real);
  const [found, enough] = [[] as T[], new AbortController()];
  let [pending, complaint] = ["", ""];
  const onOutput = (text: string, stream: string) => {
    if (stream === "stderr") complaint += text.slice(0, 1000);
    else pending += text;
    for (let match = record.exec(pending); match && found.length <= limit; match = record.exec(pending)) {
      pending = pending.slice(match[0].length);
      const real = join(cwd, match[1] as string);
      if (!place.isPrivate(real) && found.push(pick(real, match)) > limit) enough.abort();
    }
  };
  const argv = [...RIPGREP, ...args, "--glob=!.git", "--", isFolder ? "." : `./${basename(place.real)}`];
  const { exitCode } = await runProcess(argv, {
    cwd,
    env: {},
    signal: AbortSignal.any([ctx.signal, enough.signal]),
    onOutput,
  });
  if (exitCode === 2 && /regex|glob|pattern/.test(complaint))
    throw new SkillError(`The pattern is not valid: ${complaint.replace(/^rg: /, "").trim()}`);
  return { items: found.slice(0, limit), hasMore: found.length > limit };
}

export const glob = ({ pattern, path }: GlobArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, async (place): Promise<GlobResult> => {
    const args = ["--files", `--glob=/${pattern.replace(/^\.?\//, "")}`];
    const { items, hasMore } = await ripgrep(place, args, /^([^\0]*)\0/, MAX_LISTED, ctx, place.show);
    return { more: hasMore ? "There are more. Narrow the pattern or the path." : undefined, files: items };
  });

export const search_in_files = ({ pattern, path, include, limit }: SearchInFilesArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, async (place): Promise<SearchInFilesResult> => {
    const args = [
      "--with-filename",
      "--line-number",
      "--crlf",
      "--max-columns=300",
      "--max-columns-preview",
      `--regexp=${pattern}`,
    ];
    const pick = (real: string, [, , line, text = ""]: string[]) => ({
      path: place.show(real),
      line: Number(line),
      text: text.replace(/\r$/, ""),
    });
    const { items, hasMore } = await ripgrep(
      place,
      include ? [...args, `--glob=${include}`] : args,
      /^([^\0]*)\0(\d+):([^\n]*)\n/,
      limit,
      ctx,
      pick,
    );
    return {
      more: hasMore ? "There are more matches. Narrow the pattern, path or include, or raise limit." : undefined,
      matches: items,
    };
  });
