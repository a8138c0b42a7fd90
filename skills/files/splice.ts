import { distance } from "fastest-levenshtein";
import { SkillError } from "skill-dispatcher";

const withLf = (text: string) => text.replaceAll("\r\n", "\n");
const lineAt = (text: string, offset: number) => text.slice(0, offset).split("\n").length;

function nearestLines(text: string, wanted: string): string {
  const sample = (wanted.split("\n").find((line) => line.trim()) ?? "").trim().slice(0, 200);
  const scored = text.split("\n", 50_000).map((whole, index) => {
    const line = whole.slice(0, 200);
    return {
      line,
      index,
      apart: line.includes(sample) ? 0 : distance(sample, line.trim()) / Math.max(sample.length, line.trim().length),
    };
  });
  return scored
    .sort((a, b) => a.apart - b.apart)
    .slice(0, 3)
    .map(({ line, index }) => `${index + 1}\t${line}`)
    .join("\n");
}

function occurrences(text: string, wanted: string, step: number): number[] {
  const offsets: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + step)) offsets.push(at);
  return offsets;
}

/** Matches exactly, but for LF against CRLF, and splices into the original so that all else stays as it was. */
export function splice(
  original: string,
  oldText: string,
  newText: string,
  replaceAll: boolean,
): { text: string; count: number } {
  const [plain, wanted] = [withLf(original), withLf(oldText)];
  if (wanted === withLf(newText))
    throw new SkillError(
      "old_string and new_string are the same, or differ only in line endings, which an edit keeps.",
    );
  // Matches that overlap are as ambiguous as any others.
  const offsets = occurrences(plain, wanted, replaceAll ? wanted.length : 1);
  if (offsets.length === 0) {
    throw new SkillError(
      `old_string is not in the file. It must match exactly, spaces and punctuation included. The nearest lines:\n${nearestLines(plain, wanted)}`,
    );
  }
  if (offsets.length > 1 && !replaceAll) {
    const lines = offsets
      .slice(0, 20)
      .map((offset) => lineAt(plain, offset))
      .join(", ");
    throw new SkillError(
      `old_string is in the file ${offsets.length} times, at lines ${lines}. Add the text around it, or set replace_all.`,
    );
  }
  let [inPlain, inOriginal] = [0, 0];
  const advanceTo = (offset: number) => {
    for (; inPlain < offset; inPlain++) inOriginal += original.startsWith("\r\n", inOriginal) ? 2 : 1;
    return inOriginal;
  };
  // Context that both texts share is left as it is in the file, line endings and all.
  const replacement = withLf(newText);
  const shortest = Math.min(wanted.length, replacement.length);
  let [before, after] = [0, 0];
  while (before < shortest && wanted[before] === replacement[before]) before++;
  while (before + after < shortest && wanted.at(-1 - after) === replacement.at(-1 - after)) after++;
  const asLf = replacement.slice(before, replacement.length - after);
  const asCrlf = asLf.replaceAll("\n", "\r\n");
  const lastBreak = original.lastIndexOf("\n");
  let [text, copied, lineEnd] = ["", 0, -1];
  for (const offset of offsets) {
    const start = advanceTo(offset + before);
    // New lines end as the line that they are put into does.
    if (lineEnd < start) lineEnd = start > lastBreak ? lastBreak : original.indexOf("\n", start);
    text += original.slice(copied, start) + (original[lineEnd - 1] === "\r" ? asCrlf : asLf);
    copied = advanceTo(offset + wanted.length - after);
  }
  return { text: text + original.slice(copied), count: offsets.length };
}
