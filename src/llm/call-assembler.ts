import { canonicalJson, isObject, type Json, type JsonObject, parseJson } from "../util/json.ts";
import { textOf } from "./replies.ts";
import type { ToolCall } from "./types.ts";

/** Well above the number of calls that are run from one reply. */
const MAX_CALLS_PARSED = 128;

type OpenCall = ToolCall & { index?: Json };

interface Delta {
  index?: Json;
  id: string;
  name: string;
  text: string;
}

/** The arguments as canonical JSON, or undefined if they are not yet a complete object. */
function canonicalIfComplete(text: string): string | undefined {
  const value = text.trimEnd().endsWith("}") ? parseJson(text) : undefined;
  return isObject(value) ? canonicalJson(value) : undefined;
}

/** Whether a delta continues the open call, replaces its arguments, or starts another call. */
function relationOf({ id, name, text }: Delta, open: OpenCall): "more" | "replacement" | "another" {
  const earlier = name || text.trimStart().startsWith("{") ? canonicalIfComplete(open.arguments) : undefined;
  if (earlier === undefined) return "more";
  if (name && name !== open.name && open.name) return "another";
  if (!text.trimStart().startsWith("{")) return "more";
  // Some servers open a call with empty arguments, and then stream the real ones.
  return earlier === "{}" && (id || !name) ? "replacement" : "another";
}

/** Whether a call was just streamed twice: the same arguments, with the same id or with none of its own. */
function repeats(call: OpenCall, first: OpenCall): boolean {
  const isSameCall = call.id ? call.id === first.id : call.index !== undefined || first.id !== "";
  const args = canonicalIfComplete(call.arguments);
  return (
    isSameCall &&
    call.index === first.index &&
    call.name === first.name &&
    args === canonicalIfComplete(first.arguments)
  );
}

/** Builds a reply's tool calls from streamed deltas, which servers number, name and repeat in many ways. */
export class CallAssembler {
  readonly #calls: OpenCall[] = [];
  #isStreamed = false;

  /** Servers leave out the index, or give every call the same one, so a new id always opens a new call. */
  add({ index, id, type: _, function: target, ...echo }: JsonObject, isWhole: boolean): void {
    this.#isStreamed ||= !isWhole;
    const { name, arguments: args } = isObject(target) ? target : ({} as JsonObject);
    const text = typeof args === "object" && args ? JSON.stringify(args) : textOf(args);
    const delta = { index: index ?? undefined, id: textOf(id), name: textOf(name), text };
    const open = this.#calls.findLast(
      (call) => (index ?? call.index) === call.index && (!id || !call.id || call.id === id),
    );
    const relation = open && !isWhole ? relationOf(delta, open) : "another";
    const inheritedName = delta.name || isWhole ? "" : (open?.name ?? "");
    const call: OpenCall =
      open && relation !== "another" ? open : { id: "", name: inheritedName, arguments: "", index: delta.index };
    if (call !== open) this.#calls.push(call);
    call.id ||= delta.id;
    // A name may come in pieces, or again and again.
    call.name = delta.name.startsWith(call.name) ? delta.name : call.name + delta.name;
    call.arguments = relation === "replacement" ? text : call.arguments + text;
    if (Object.keys(echo).length > 0) call.echo = { ...call.echo, ...echo };
  }

  calls(): ToolCall[] {
    const kept: OpenCall[] = [];
    for (const call of this.#calls.filter(({ name }) => name).slice(0, MAX_CALLS_PARSED))
      if (!this.#isStreamed || !kept.some((first) => repeats(call, first))) kept.push(call);
    return kept.map(({ index: _, ...call }) => call);
  }
}
