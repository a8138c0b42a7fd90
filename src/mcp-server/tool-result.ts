import { READ_RESULT } from "../agent/truncated-results.ts";
import type { CallResult } from "../core/call/call-result.ts";
import type { ErrorInfo } from "../core/call/errors.ts";
import type { Skill } from "../core/registry/skill.ts";
import {
  type BinaryValue,
  blocksOf,
  dataBesideBlocks,
  dataBesideBytes,
  fileNameOf,
  isBinaryValue,
} from "../core/values/content.ts";
import { fullText } from "../core/values/render.ts";
import type { JsonSchema } from "../schema/walk.ts";
import { defined, type Json, type JsonObject } from "../util/json.ts";
import { fileBlocks } from "./files.ts";
import { HelperTools } from "./helper-tools.ts";
import type { Peer } from "./peer.ts";

export const RESULT_SCHEME = "result://";
const CALL = "skill-dispatcher/call";
const MIN_BLOCK_LENGTH = 200;

/** `whole` has the URIs of the texts that were cut. */
type CallMeta = Omit<CallResult, "result"> & { error?: ErrorInfo; whole?: string[] };

export interface ToolResult {
  content: JsonObject[];
  structuredContent?: Json;
  isError?: boolean;
  _meta: { [CALL]: CallMeta };
}

function metaOf(outcome: CallResult): CallMeta {
  const { ok, skill, callId, version, repairs, job } = outcome;
  if (ok && !version && !repairs && !job) return { ok, skill, callId };
  const error = outcome.ok ? undefined : outcome.error;
  return defined({ ok, skill, callId, error, version, repairs, job: job && defined({ ...job, result: undefined }) });
}

/** `returns` is that of the tool that the client named. */
function fullResult(outcome: CallResult, skill: Skill | undefined, returns: JsonSchema | undefined): ToolResult {
  const _meta = { [CALL]: metaOf(outcome) };
  const blocks = outcome.ok ? blocksOf(outcome.result) : undefined;
  const content = blocks ?? [{ type: "text", text: fullText(outcome, skill) }];
  // Some clients validate even an error's structured content against the output schema.
  if (!outcome.ok) return { content, isError: true, _meta };
  const { result } = outcome;
  if (!blocks) return { content, structuredContent: result, _meta };
  const structuredContent = returns
    ? (dataBesideBytes(result, returns) ?? dataBesideBlocks(result, returns) ?? result)
    : dataBesideBlocks(result, returns);
  return defined({ content, structuredContent, _meta });
}

/** Truncates each text block to `blockLimit`, its share of the limit on text for a model. */
async function withTruncatedTexts(
  result: ToolResult,
  { service, origin, scope }: Peer,
  blockLimit: number,
): Promise<ToolResult> {
  const facts = result._meta[CALL];
  const whole: string[] = [];
  const cut = async (block: JsonObject, index: number) => {
    if (!isTextOver(block, blockLimit)) return block;
    const id = index === 0 ? `${facts.callId}` : `${facts.callId}.${index}`;
    whole.push(RESULT_SCHEME + id);
    return {
      ...block,
      text: await service.truncatedResults.cut(origin.caller, scope.view(), id, `${block.text}`, blockLimit),
    };
  };
  const content = await Promise.all(result.content.map(cut));
  HelperTools.of(service, scope).need(READ_RESULT);
  return { ...result, content, _meta: { [CALL]: { ...facts, whole } } };
}

const isTextOver = ({ type, text }: JsonObject, length: number) => type === "text" && (text as string).length > length;
const bytesOf = (value: object) => Buffer.byteLength(JSON.stringify(value));

/** Leaves out the structured content, and then the blocks that there is no room for. */
function fitToSize(result: ToolResult, maxBytes: number, needsStructure: boolean): ToolResult {
  const bytes = bytesOf(result);
  if (bytes <= maxBytes) return result;
  const { job: _, ...facts } = result._meta[CALL];
  let remaining = maxBytes - bytesOf(facts);
  const content = result.content.filter((block, index) => {
    const size = bytesOf(block);
    const isKept = size <= remaining || (index === 0 && block.type === "text");
    if (isKept) remaining -= size;
    return isKept;
  });
  const isWhole = content.length === result.content.length;
  const isError = result.isError || needsStructure || content.length === 0;
  const excess = `its result has ${bytes} bytes, and ${maxBytes} can be sent`;
  const note = `[The call has run, but ${excess}, so ${isWhole ? "this is its text alone" : "a part is left out"}.]`;
  const notes = isWhole && !needsStructure ? [] : [{ type: "text", text: note }];
  return { content: [...content, ...notes], ...(isError && { isError }), _meta: { [CALL]: facts } };
}

type BinaryOutcome = CallResult & { ok: true; result: BinaryValue };

const isTooLargeBinary = (outcome: CallResult, maxBytes: number): outcome is BinaryOutcome =>
  maxBytes < Infinity && outcome.ok && isBinaryValue(outcome.result) && outcome.result.base64.length > maxBytes;

/** If it cannot be stored, the client is told that the result is too large. */
async function asFile({ service, origin }: Peer, outcome: BinaryOutcome): Promise<CallResult> {
  const { contentType, base64, ...rest } = outcome.result as BinaryValue;
  const about = { contentType, name: fileNameOf(outcome.result) };
  const file = await service.files.create(origin, about, [Buffer.from(base64, "base64")]).catch(() => {});
  return file ? { ...outcome, result: { ...rest, ...file } } : outcome;
}

/** The text is for the model and is bounded. The structured content is for programs, and is whole if it can be sent. */
export async function toolResult(
  peer: Peer,
  given: CallResult,
  skill?: Skill,
  returns?: JsonSchema,
  meta?: JsonObject,
): Promise<ToolResult> {
  const { truncatedResults, settings, files } = peer.service;
  const maxBytes = Math.min(peer.maxBytes ?? Infinity, settings.mcpResultBytes || Infinity);
  const outcome = isTooLargeBinary(given, maxBytes) && !returns ? await asFile(peer, given) : given;
  let result = fullResult(outcome, skill, returns);
  // Quicker than a walk through every result.
  const mayHaveFiles = outcome.ok && `${result.content[0]?.text}`.includes('"fileId":"file_');
  const texts = result.content.filter(({ type }) => type === "text");
  const blockLimit = Math.max(MIN_BLOCK_LENGTH, Math.floor(truncatedResults.limitFor(skill) / texts.length));
  if (texts.some((block) => isTextOver(block, blockLimit))) result = await withTruncatedTexts(result, peer, blockLimit);
  // The text has each link too, so the result stands if the store does not answer.
  if (mayHaveFiles)
    result.content.push(...(await fileBlocks(files, peer.origin.caller, outcome.result).catch(() => [])));
  if (meta) Object.assign(result._meta, meta);
  return maxBytes === Infinity ? result : fitToSize(result, maxBytes, outcome.ok && returns !== undefined);
}
