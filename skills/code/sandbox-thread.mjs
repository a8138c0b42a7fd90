// Runs one program at a time in QuickJS. It is JavaScript because Node starts a thread from the file as it is.

import { parentPort, workerData } from "node:worker_threads";
import variant from "@jitl/quickjs-wasmfile-release-sync";
import { newQuickJSWASMModuleFromVariant, newVariant } from "quickjs-emscripten-core";

/** @import { FromSandbox, ToSandbox } from "./sandbox.ts" */

const PAGES_IN_MB = 16;
const STACK_BYTES = 512 * 1024;
/** A memory cannot shrink, so one that has grown past this is not used again. */
const KEPT_BYTES = 48 * 1024 * 1024;

/**
 * Runs inside the sandbox. `send`, which takes JSON text, is its only link to the host. Returns the function that
 * delivers answers.
 */
const PRELUDE = `(send, main) => {
  const { parse, stringify } = JSON;
  const waiting = new Map();
  let lastId = 0;
  const plain = (_, value) => {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Promise) throw new TypeError("A promise cannot be passed on. Await it first.");
    if (value instanceof Error) return { code: value.code, message: value.message };
    if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(value + " cannot be passed on as JSON.");
    return typeof value === "bigint" ? String(value) : value;
  };
  const call = (name, args = {}) => {
    const error = new Error();
    return new Promise((resolve, reject) => {
      send("call", ++lastId, name, stringify(args, plain));
      waiting.set(lastId, { resolve, reject, error });
    });
  };
  const named = (_, name) => (typeof name === "string" && name !== "then" ? (args) => call(name, args) : undefined);
  globalThis.skills = new Proxy({}, { get: named });
  const lenient = (key, value) => (value instanceof Promise || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : plain(key, value));
  const show = (value) => (typeof value === "object" ? stringify(value, lenient) : String(value));
  const log = (...values) => send("log", 0, "", values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  const fail = (error) => {
    const message = error instanceof Error ? (error.code ?? error.name) + ": " + error.message : "Thrown: " + show(error);
    send("failed", 0, String(error?.stack ?? ""), message);
  };
  main().then((value) => send("returned", 0, "", stringify(value, plain) ?? "")).catch(fail);
  return (id, isOk, json) => {
    const { resolve, reject, error } = waiting.get(id);
    waiting.delete(id);
    if (isOk) resolve(parse(json));
    else reject(Object.assign(error, parse(json)));
  };
}`;

const port = /** @type {import("node:worker_threads").MessagePort} */ (parentPort);
const post = (/** @type {FromSandbox} */ message) => port.postMessage(message);
const { Memory } = /** @type {any} */ (globalThis).WebAssembly;
const wasmMemory = new Memory({ initial: 16 * PAGES_IN_MB, maximum: workerData.memoryMb * PAGES_IN_MB });
const quickJs = await newQuickJSWASMModuleFromVariant(newVariant(/** @type {any} */ (variant), { wasmMemory }));

/** @param {string} code @param {number} room How many characters it may send out. */
function start(code, room) {
  const runtime = quickJs.newRuntime({ maxStackSizeBytes: STACK_BYTES });
  const vm = runtime.newContext();
  let [unanswered, messagesLeft, hasEnded] = [0, workerData.maxMessages, false];
  /** @type {FromSandbox | undefined} Held back while calls that were not awaited may still lead to others. */
  let returned;
  const end = (/** @type {FromSandbox} */ message) => {
    if (!hasEnded) post(message);
    hasEnded = true;
  };
  const send = vm.newFunction("send", (kind, id, name, text) => {
    if (hasEnded) return;
    const message = /** @type {FromSandbox} */ ({
      type: vm.getString(kind),
      id: vm.getNumber(id),
      name: vm.getString(name),
      text: vm.getString(text),
    });
    room -= message.text.length + message.name.length;
    if (room < 0 || --messagesLeft < 0) return end({ type: "flooded", id: 0, name: "", text: "" });
    if (message.type === "call") unanswered++;
    if (message.type === "call" || message.type === "log") post(message);
    else if (message.type === "returned") returned = { ...message, id: unanswered };
    else end(message);
  });
  post({ type: "begun", id: 0, name: "", text: "" });
  const main = vm.unwrapResult(vm.evalCode(code, "code.js"));
  const prelude = vm.unwrapResult(vm.evalCode(PRELUDE, "prelude.js"));
  const answer = vm.unwrapResult(vm.callFunction(prelude, vm.undefined, send, main));
  const runPendingJobs = () => {
    runtime.executePendingJobs().unwrap();
    if (unanswered === 0) end(returned ?? { type: "stuck", id: 0, name: "", text: "" });
  };
  runPendingJobs();
  return {
    answer(/** @type {ToSandbox & { type: "answer" }} */ { id, isOk, json }) {
      if (hasEnded) return;
      unanswered--;
      const values = [vm.newNumber(id), isOk ? vm.true : vm.false, vm.newString(json)];
      vm.unwrapResult(vm.callFunction(answer, vm.undefined, ...values)).dispose();
      for (const value of values) value.dispose();
      runPendingJobs();
    },
    dispose() {
      for (const each of [answer, prelude, main, send, vm, runtime]) each.dispose();
    },
  };
}

/** @type {ReturnType<typeof start> | undefined} */
let program;

port.on("message", (/** @type {ToSandbox} */ message) => {
  if (message.type === "run") program = start(message.code, message.room);
  else if (message.type === "answer") program?.answer(message);
  else if (wasmMemory.buffer.byteLength > KEPT_BYTES) process.exit();
  else {
    program?.dispose();
    program = undefined;
    post({ type: "clean", id: 0, name: "", text: "" });
  }
});
