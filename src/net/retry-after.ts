/** The wait that a `Retry-After` header asks for, in seconds or as a date. Undefined if it names none. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  if (!header?.trim()) return undefined;
  const ms = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return Number.isFinite(ms) ? Math.max(0, ms) : undefined;
}
