import { DispatchError } from "./errors.ts";

const MAX_LENGTH = 255;

export function requireValidKey(key: string | undefined): void {
  if (key !== undefined && (key === "" || key.length > MAX_LENGTH))
    throw new DispatchError("INVALID_REQUEST", `An idempotency key has 1 to ${MAX_LENGTH} characters.`);
}
