import { canonicalJson, isObject, type Json, type JsonObject, parseJson } from "../util/json.ts";
import { textOf } from "./replies.ts";
import type { ToolCall } from "./types.ts";

/** Well above the calls that are run of one reply. */
const MAX_CALLS_READ = 128;

type OpenCall = ToolCall & { index?: Json };

interface Piece {
  index?: Json;
  id: string;
  name: string;
  text: string;
}

/** Finished arguments, in one spelling. */
function finished(text: string): string | undefined {
  const value = text.trimEnd().endsWith("}") ? parseJson(text) : undefined;
  return isObject(value) ? canonicalJson(value) : undefined;
}

/** What a piece is to the call that it seems to belong to. */
function relationOf({ id, name, text }: Piece, open: OpenCall): "more" | "replacement" | "another" {
  const earlier = name || text.trimStart().startsWith("{") ? finished(open.arguments) : undefined;
  if (earlier === undefined) return "more";
  if (name && name !== open.name && open.name) return "another";
  if (!text.trimStart().startsWith("{")) return "more";
  // Some servers open a call with empty arguments, and then stream the real ones.
  return earlier === "{}" && (id || !name) ? "replacement" : "another";
}

/** The same arguments under the same id, or with none of their own, were only streamed twice. */
function repeats(call: OpenCall, first: OpenCall): boolean {
  const isSameCall = call.id ? call.id === first.id : call.index !== undefined || first.id !== "";
  const args = finished(call.arguments);
  return isSameCall && call.index === first.index && call.name === first.name && args === finished(first.arguments);
}

/** Builds a reply's calls from their pieces, which servers number, name and repeat in many ways. */
export class CallAssembler {
  readonly #calls: OpenCall[] = [];
  #isStreamed = false;

  /** Servers leave out the index, or give every call the same one, so a new id always opens a new call. */
  add({ index, id, type: _, function: target, ...echo }: JsonObject, isWhole: boolean): void {
    this.#isStreamed ||= !isWhole;
    const { name, arguments: args } = isObject(target) ? target : ({} as JsonObject);
    const text = typeof args === "object" && args ? JSON.stringify(args) : textOf(args);
    const piece = { index: index ?? undefined, id: textOf(id), name: textOf(name), text };
    const open = this.#calls.findLast(
      (call) => (index ?? call.index) === call.index && (!id || !call.id || call.id === id),
    );
    const relation = open && !isWhole ? relationOf(piece, open) : "another";
    const inheritedName = piece.name || isWhole ? "" : (open?.name ?? "");
    const call: OpenCall =
      open && relation !== "another" ? open : { id: "", name: inheritedName, arguments: "", index: piece.index };
    if (call !== open) this.#calls.push(call);
    call.id ||= piece.id;
    // A name may come in pieces, or again and again.
    call.name = piece.name.startsWith(call.name) ? piece.name : call.name + piece.name;
    call.arguments = relation === "replacement" ? text : call.arguments + text;
    if (Object.keys(echo).length > 0) call.echo = { ...call.echo, ...echo };
  }

  calls(): ToolCall[] {
    const kept: OpenCall[] = [];
    for (const call of this.#calls.filter(({ name }) => name).slice(0, MAX_CALLS_READ))
      if (!this.#isStreamed || !kept.some((first) => repeats(call, first))) kept.push(call);
    return kept.map(({ index: _, ...call }) => call);
  }
}
