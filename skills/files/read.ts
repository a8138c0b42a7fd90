import type { FileHandle } from "node:fs/promises";
import { content, SkillError } from "skill-dispatcher";
import { withFile } from "./opened.ts";
import type { ReadFileArgs, ReadImageArgs } from "./types.generated.ts";
import { type FileContext, inWorkspace, notUtf8, refuseBinary, type WorkspacePath } from "./workspace.ts";

/** Below the limit on text for a model, so that the note on how to continue is never cut off. */
const MAX_TEXT_LENGTH = 7500;
const MAX_LINE_BYTES = 6000;
const MAX_IMAGE_BYTES = 5 * 1024 * 1024;
const IMAGE_TYPES: [RegExp, string][] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
];

/**
 * Each line from `first` on, read through one buffer. A long line is yielded truncated, as soon as it reaches the
 * limit.
 */
async function* linesOf(
  file: FileHandle,
  target: WorkspacePath,
  first: number,
  signal: AbortSignal,
): AsyncGenerator<{ number: number; bytes: Buffer; isCut: boolean }> {
  const buffer = Buffer.allocUnsafe(1024 * 1024);
  let [number, held, isCut] = [1, Buffer.alloc(0), false];
  for (let position = 0; ; ) {
    signal.throwIfAborted();
    const chunk = buffer.subarray(0, (await file.read(buffer, 0, buffer.length, position)).bytesRead);
    if (position === 0) refuseBinary(chunk.subarray(0, 8192), target);
    if (chunk.length === 0) break;
    position += chunk.length;
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(10, start);
      const end = newline < 0 ? chunk.length : newline;
      if (number >= first && !isCut) {
        held = Buffer.concat([held, chunk.subarray(start, Math.min(end, start + MAX_LINE_BYTES + 1 - held.length))]);
        isCut = held.length > MAX_LINE_BYTES;
        if (isCut || newline >= 0) {
          yield { number, bytes: held, isCut };
          held = Buffer.alloc(0);
        }
      }
      if (newline >= 0) [number, isCut] = [number + 1, false];
      start = end + 1;
    }
  }
  if (held.length > 0) yield { number, bytes: held, isCut: false };
}

function decodeLine(bytes: Buffer, isCut: boolean, target: WorkspacePath): string {
  try {
    // As a stream, the decoder holds back a character that the cut has split.
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: isCut }).replace(/\r$/, "");
  } catch {
    throw notUtf8(target);
  }
}

export const read_file = ({ path, start_line = 1, end_line = Infinity }: ReadFileArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, (target) =>
    withFile(target, async (file) => {
      if (end_line < start_line) throw new SkillError("end_line comes before start_line.");
      if ((await file.stat()).size === 0) return "[The file is empty.]";
      let text = "";
      for await (const { number, bytes, isCut } of linesOf(file, target, start_line, ctx.signal)) {
        const withContinuation = `${text}[There is more. Go on with start_line=${number}.]`;
        if (number > end_line) return withContinuation;
        const line = `${number}\t${decodeLine(bytes, isCut, target)}${isCut ? "… [The rest of this line is cut. search_in_files can look inside it.]" : ""}\n`;
        if (text.length + line.length > MAX_TEXT_LENGTH) return withContinuation;
        text += line;
      }
      if (!text) throw new SkillError(`"${target.shown}" has fewer than ${start_line} lines.`);
      return text.slice(0, -1);
    }),
  );

export const read_image = ({ path }: ReadImageArgs, ctx: FileContext) =>
  inWorkspace(path, ctx, async (target) => {
    const data = await withFile(target, (file) => file.readFile(), MAX_IMAGE_BYTES);
    const [, mimeType] = IMAGE_TYPES.find(([signature]) => signature.test(data.toString("latin1", 0, 12))) ?? [];
    if (!mimeType) throw new SkillError(`"${target.shown}" is not a PNG, JPEG, GIF or WebP image.`);
    return content({ type: "image", mimeType, data });
  });
