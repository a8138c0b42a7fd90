import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { existsSync, type Stats } from "node:fs";
import { access, constants, type FileHandle, mkdir, open, readdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { SkillError } from "skill-dispatcher";
import { makeFolder, withFile, withFolder } from "./opened.ts";
import { splice } from "./splice.ts";
import type { EditFileArgs, EditFileResult, WriteFileArgs, WriteFileResult } from "./types.generated.ts";
import { type FileContext, inWorkspace, notUtf8, refuseBinary, type WorkspacePath } from "./workspace.ts";

const MAX_EDITED_BYTES = 16 * 1024 * 1024;
const BACKUPS_KEPT = 500;
const SAMPLE_BYTES = 64 * 1024;
const BOM = "\ufeff";

/** The latest change to each file, by real path, so that two changes never read the same old text. */
const changes = new Map<string, Promise<unknown>>();

function changeFile<T>(path: string, ctx: FileContext, work: (target: WorkspacePath) => Promise<T>): Promise<T> {
  return inWorkspace(path, ctx, async (target) => {
    if (!ctx.config?.allowServiceFiles && (await ctx.isServiceCode(target.real))) {
      throw new SkillError(
        `"${target.shown}" is a manifest or code that the service could load, so it cannot be written.`,
      );
    }
    const change = (changes.get(target.real) ?? Promise.resolve()).catch(() => {}).then(() => work(target));
    changes.set(target.real, change);
    return change.finally(() => changes.get(target.real) === change && changes.delete(target.real));
  });
}

type Content = string | AsyncIterable<Uint8Array>;

/** Gives the size. */
async function writeAtomically(path: string, content: Content, signal: AbortSignal, old?: Stats): Promise<number> {
  // A rename would replace even a file that is marked read-only.
  if (old) await access(path, constants.W_OK);
  const temporary = join(dirname(path), `.${randomUUID()}.tmp`);
  const file = await open(temporary, "wx", old?.mode);
  try {
    await writeFile(file, content);
    const { size } = await file.stat();
    if (old)
      await file
        .chown(old.uid, old.gid)
        .catch(() => {})
        .then(() => file.chmod(old.mode));
    await file.sync();
    await file.close();
    signal.throwIfAborted();
    await rename(temporary, path);
    return size;
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}

const writeTarget = (target: WorkspacePath, content: Content, signal: AbortSignal, old?: Stats) =>
  withFolder(dirname(target.real), target, (folder) =>
    writeAtomically(join(folder, basename(target.real)), content, signal, old),
  );

/** A caller with a workspace of its own has its own backups too, so that it cannot push out another's. */
const backupFolder = ({ workspace, data }: FileContext["paths"]): string =>
  dirname(workspace) === join(data, "workspaces") ? `backups/workspaces/${basename(workspace)}` : "backups";

/** Gives the file's stats, and the copy's path from the data folder. */
async function backUp(
  file: FileHandle,
  name: string,
  { paths }: FileContext,
): Promise<{ stats: Stats; backup: string }> {
  const { data } = paths;
  const backups = backupFolder(paths);
  const folder = `${backups}/${new Date().toISOString().replaceAll(":", "")}-${randomUUID().slice(0, 8)}`;
  const stats = await file.stat();
  await mkdir(join(data, folder), { recursive: true, mode: 0o700 });
  await writeFile(join(data, folder, name), file.createReadStream(), { mode: stats.mode });
  const dated = (await readdir(join(data, backups))).filter((each) => /^\d/.test(each));
  for (const old of dated.sort().slice(0, -BACKUPS_KEPT))
    await rm(join(data, backups, old), { recursive: true, force: true });
  return { stats, backup: `${folder}/${name}` };
}

/** Restores the file's CRLF and byte-order mark, detected from its start, since a model writes neither. */
async function matchFileFormat(file: FileHandle, content: string): Promise<string> {
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(SAMPLE_BYTES), position: 0 });
  const start = buffer.toString("utf8", 0, bytesRead);
  const isCrlf = start.includes("\r\n") && !/(?<!\r)\n/.test(start);
  const text = isCrlf ? content.replace(/\r?\n/g, "\r\n") : content;
  return start.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
}

/** Creates a file, or backs it up and replaces it. `contentFor` is given the file that is there, if one is. */
export const replaceFile = (path: string, ctx: FileContext, contentFor: (old?: FileHandle) => Promise<Content>) =>
  changeFile(path, ctx, async (target): Promise<WriteFileResult> => {
    const replacing = async (file: FileHandle) => ({
      content: await contentFor(file),
      ...(await backUp(file, basename(target.real), ctx)),
    });
    const old = existsSync(target.real) ? await withFile(target, replacing) : undefined;
    await makeFolder(dirname(target.real), target);
    const bytes = await writeTarget(target, old?.content ?? (await contentFor()), ctx.signal, old?.stats);
    return { path: target.shown, bytes, backup: old?.backup };
  });

export const write_file = ({ path, content }: WriteFileArgs, ctx: FileContext) =>
  replaceFile(path, ctx, async (old) => (old ? matchFileFormat(old, content) : content));

/** Edits an existing text file, and returns the diff along with the other fields that `edit` returns. */
export function editText<More>(path: string, ctx: FileContext, edit: (original: string) => More & { text: string }) {
  return changeFile(path, ctx, async (target) => {
    const [old, bytes] = await withFile(
      target,
      (file) => Promise.all([file.stat(), file.readFile()]),
      MAX_EDITED_BYTES,
    );
    refuseBinary(bytes, target);
    if (!isUtf8(bytes)) throw notUtf8(target);
    const original = bytes.toString();
    const { text, ...more } = edit(original);
    await writeTarget(target, text, ctx.signal, old);
    const options = { context: 3, timeout: 200, headerOptions: FILE_HEADERS_ONLY };
    const diff = createTwoFilesPatch(
      `a/${target.shown}`,
      `b/${target.shown}`,
      original,
      text,
      undefined,
      undefined,
      options,
    );
    return { path: target.shown, ...more, diff: diff ?? "The change is too large to show." };
  });
}

export const edit_file = (
  { path, old_string, new_string, replace_all }: EditFileArgs,
  ctx: FileContext,
): Promise<EditFileResult> =>
  editText(path, ctx, (original) => {
    if (!old_string.isWellFormed()) throw new SkillError("old_string holds half a character.");
    const { text, count } = splice(original, old_string, new_string, replace_all);
    return { text, replacements: count };
  });
