import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { SetupError } from "./setup-error.ts";
import { decodeUtf8 } from "./text.ts";

/** Reads a UTF-8 file without its byte-order mark. `shownAs` names the file in the error for other encodings. */
export function readTextFile(path: string, shownAs = path): string {
  const bytes = readFileSync(path);
  // UTF-16 with no byte-order mark can be valid UTF-8, with a NUL in its first character.
  if (isUtf8(bytes) && !bytes.subarray(0, 2).includes(0)) return decodeUtf8(bytes);
  throw new SetupError(`${shownAs} is not UTF-8 text; it may be UTF-16 or GBK. Save it as UTF-8.`);
}
