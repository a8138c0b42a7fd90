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
import { type FileContext, inWorkspace, notUtf8, type Place, refuseBinary } from "./workspace.ts";

const MAX_EDITED_BYTES = 16 * 1024 * 1024;
const BACKUPS_KEPT = 500;
const SAMPLE_BYTES = 64 * 1024;
const BOM = "\ufeff";

/** The latest change to each file, by real path, so that two changes never read the same old text. */
const changes = new Map<string, Promise<unknown>>();

function changeFile<T>(path: string, ctx: FileContext, work: (place: Place) => Promise<T>): Promise<T> {
  return inWorkspace(path, ctx, async (place) => {
    if (!ctx.config?.allowServiceFiles && (await ctx.isServiceCode(place.real))) {
      throw new SkillError(
        `"${place.shown}" is a manifest or code that the service could load, so it cannot be written.`,
      );
    }
    const change = (changes.get(place.real) ?? Promise.resolve()).catch(() => {}).then(() => work(place));
    changes.set(place.real, change);
    return change.finally(() => changes.get(place.real) === change && changes.delete(place.real));
  });
}

async function writeAtomically(path: string, text: string, signal: AbortSignal, old?: Stats): Promise<void> {
  // A rename would replace even a file that is marked read-only.
  if (old) await access(path, constants.W_OK);
  const temporary = join(dirname(path), `.${randomUUID()}.tmp`);
  const file = await open(temporary, "wx", old?.mode);
  try {
    await file.writeFile(text);
    if (old)
      await file
        .chown(old.uid, old.gid)
        .catch(() => {})
        .then(() => file.chmod(old.mode));
    await file.sync();
    await file.close();
    signal.throwIfAborted();
    await rename(temporary, path);
  } finally {
    await file.close();
    await rm(temporary, { force: true });
  }
}

const writeInPlace = (place: Place, text: string, signal: AbortSignal, old?: Stats) =>
  withFolder(dirname(place.real), place, (folder) =>
    writeAtomically(join(folder, basename(place.real)), text, signal, old),
  );

/** Gives the file's stats, and the copy's path from the data folder. */
async function backUp(file: FileHandle, name: string, data: string): Promise<{ stats: Stats; backup: string }> {
  const folder = `backups/${new Date().toISOString().replaceAll(":", "")}-${randomUUID().slice(0, 8)}`;
  const stats = await file.stat();
  await mkdir(join(data, folder), { recursive: true, mode: 0o700 });
  await writeFile(join(data, folder, name), file.createReadStream(), { mode: stats.mode });
  for (const old of (await readdir(join(data, "backups"))).sort().slice(0, -BACKUPS_KEPT))
    await rm(join(data, "backups", old), { recursive: true, force: true });
  return { stats, backup: `${folder}/${name}` };
}

/** A model writes LF and no byte-order mark, whatever the file had. Its start tells how it was saved. */
async function savedLike(file: FileHandle, content: string): Promise<string> {
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(SAMPLE_BYTES), position: 0 });
  const start = buffer.toString("utf8", 0, bytesRead);
  const isCrlf = start.includes("\r\n") && !/(?<!\r)\n/.test(start);
  const text = isCrlf ? content.replace(/\r?\n/g, "\r\n") : content;
  return start.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
}

export const write_file = ({ path, content }: WriteFileArgs, ctx: FileContext) =>
  changeFile(path, ctx, async (place): Promise<WriteFileResult> => {
    const replacing = async (file: FileHandle) => ({
      text: await savedLike(file, content),
      ...(await backUp(file, basename(place.real), ctx.paths.data)),
    });
    const old = existsSync(place.real) ? await withFile(place, replacing) : undefined;
    const text = old?.text ?? content;
    await makeFolder(dirname(place.real), place);
    await writeInPlace(place, text, ctx.signal, old?.stats);
    return { path: place.shown, bytes: Buffer.byteLength(text), backup: old?.backup };
  });

/** Changes a text file that is there, and gives the diff beside what else `edit` gives. */
export function editText<More>(path: string, ctx: FileContext, edit: (original: string) => More & { text: string }) {
  return changeFile(path, ctx, async (place) => {
    const [old, bytes] = await withFile(place, (file) => Promise.all([file.stat(), file.readFile()]), MAX_EDITED_BYTES);
    refuseBinary(bytes, place);
    if (!isUtf8(bytes)) throw notUtf8(place);
    const original = bytes.toString();
    const { text, ...more } = edit(original);
    await writeInPlace(place, text, ctx.signal, old);
    const options = { context: 3, timeout: 200, headerOptions: FILE_HEADERS_ONLY };
    const diff = createTwoFilesPatch(
      `a/${place.shown}`,
      `b/${place.shown}`,
      original,
      text,
      undefined,
      undefined,
      options,
    );
    return { path: place.shown, ...more, diff: diff ?? "The change is too large to show." };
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
