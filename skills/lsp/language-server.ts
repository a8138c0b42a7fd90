import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import spawn from "cross-spawn";
import { minimalEnv, SkillError } from "skill-dispatcher";
import { createMessageConnection, type MessageConnection, ResponseError } from "vscode-jsonrpc/node";

export interface ServerSetting {
  command: string[];
  /** The language id for each file extension, as in { ".ts": "typescript" }. */
  languages: Record<string, string>;
  initializationOptions?: unknown;
}

export interface Position {
  line: number;
  /** In UTF-16 units. */
  character: number;
}

export interface Diagnostic {
  range: { start: Position };
  severity?: number;
  code?: string | number;
  message: string;
}

export interface Document {
  uri: string;
  languageId: string;
  text: string;
}

const IDLE_MS = 600_000;
/** A server may publish in rounds, the quick checks first, and never says which is the last. */
const QUIET_MS = 1000;
const FIRST_ROUND_MS = 30_000;
const CAPABILITIES = {
  textDocument: { hover: { contentFormat: ["markdown", "plaintext"] }, publishDiagnostics: {}, diagnostic: {} },
};

export const unavailable = (why: string) =>
  new SkillError(`LSP_UNAVAILABLE: ${why} Use search_in_files and read_file instead.`);

/** One language server process. Its requests are serialized. */
export class LanguageServer {
  hasEnded = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #connection: MessageConnection;
  readonly #ended: Promise<never>;
  readonly #ready: Promise<{ capabilities: { diagnosticProvider?: unknown } }>;
  readonly #idle: NodeJS.Timeout;
  #queue: Promise<unknown> = Promise.resolve();
  #pending = 0;
  #published?: { uri: string; at?: number; diagnostics: Diagnostic[] };

  constructor(
    { command: [program = "", ...args], initializationOptions }: ServerSetting,
    root: string,
    workspace: string,
  ) {
    // On Windows, a server from npm is a .cmd file, which Node does not start by itself.
    const options = { cwd: root, env: minimalEnv(process.env), windowsHide: true };
    this.#child = spawn(program, args, options) as ChildProcessWithoutNullStreams;
    const { stdin, stdout, stderr } = this.#child;
    stderr.resume();
    stdin.on("error", () => {});
    this.#ended = once(this.#child, "exit")
      .then(
        () => "has ended. The next call starts it again.",
        ({ code }) => `cannot be started (${code}).`,
      )
      .then((what) => {
        this.stop();
        throw unavailable(`The language server ${what}`);
      });
    this.#connection = createMessageConnection(stdout, stdin);
    this.#connection.onRequest((method, params) =>
      method === "workspace/configuration" ? Object(params).items.map(() => null) : null,
    );
    this.#connection.onNotification("textDocument/publishDiagnostics", ({ uri, diagnostics }) => {
      const isWanted =
        this.#published &&
        decodeURIComponent(uri).toLowerCase() === decodeURIComponent(this.#published.uri).toLowerCase();
      if (isWanted) this.#published = { uri, diagnostics, at: performance.now() };
    });
    this.#connection.listen();
    this.#idle = setTimeout(() => this.stop(), IDLE_MS).unref();
    const uri = pathToFileURL(workspace).href;
    const params = { processId: process.pid, rootUri: uri, workspaceFolders: [{ uri, name: "workspace" }] };
    this.#ready = Promise.race([this.#ended, once(this.#child, "spawn").catch(() => this.#ended)]).then(async () => {
      const reply = await this.#request("initialize", { ...params, capabilities: CAPABILITIES, initializationOptions });
      await this.#connection.sendNotification("initialized", {});
      return reply as { capabilities: object };
    });
    this.#ready.catch(() => this.stop());
  }

  get isIdle(): boolean {
    return this.#pending === 0;
  }

  ask(method: string, document: Document, params: object, signal: AbortSignal): Promise<unknown> {
    return this.#withOpen(document, signal, () =>
      this.#request(method, { textDocument: { uri: document.uri }, ...params }),
    );
  }

  diagnose(document: Document, signal: AbortSignal): Promise<Diagnostic[]> {
    const textDocument = { uri: document.uri };
    return this.#withOpen(document, signal, async () => {
      if ((await this.#ready).capabilities.diagnosticProvider)
        return ((await this.#request("textDocument/diagnostic", { textDocument })) as { items: Diagnostic[] }).items;
      const began = performance.now();
      for (let quietSince = began; ; ) {
        // An answer shows that the server is not still at work on an earlier round.
        const asked = performance.now();
        await this.#roundTrip(document);
        if (performance.now() - asked > QUIET_MS / 4) quietSince = performance.now();
        const { at, diagnostics = [] } = this.#published ?? {};
        if (at && performance.now() - Math.max(at, quietSince) > QUIET_MS) return diagnostics;
        if (!at && performance.now() - began > FIRST_ROUND_MS)
          throw new SkillError("The language server has said nothing of this file.");
        await sleep(QUIET_MS / 5, undefined, { signal });
      }
    });
  }

  stop(): void {
    this.hasEnded = true;
    clearTimeout(this.#idle);
    this.#child.stdin.end();
    this.#child.kill();
  }

  /** A file is open only while it is asked about, so that the server reads every other from the disk. */
  #withOpen<T>(document: Document, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const { uri } = document;
    // A server that hangs would hold up every later call.
    const stopIfLate = () => signal.reason?.code === "TIMEOUT" && this.stop();
    this.#pending++;
    const working = this.#queue.then(async () => {
      signal.throwIfAborted();
      signal.addEventListener("abort", stopIfLate);
      this.#idle.refresh();
      await this.#ready;
      this.#published = { uri, diagnostics: [] };
      await this.#connection.sendNotification("textDocument/didOpen", { textDocument: { ...document, version: 1 } });
      try {
        return await work();
      } finally {
        await this.#connection.sendNotification("textDocument/didClose", { textDocument: { uri } });
        // Closing clears the diagnostics, which the next call must not take for its own.
        await this.#roundTrip(document);
      }
    });
    const outcome = working.catch((error) =>
      this.hasEnded || error.code === "EPIPE" ? this.#ended : Promise.reject(error),
    );
    this.#queue = outcome.catch(() => {}).then(() => signal.removeEventListener("abort", stopIfLate));
    return outcome.finally(() => this.#pending--);
  }

  async #roundTrip({ uri }: Document): Promise<void> {
    const params = { textDocument: { uri }, position: { line: 0, character: 0 } };
    await this.#request("textDocument/hover", params).catch((error) => this.hasEnded && Promise.reject(error));
  }

  #request(method: string, params: object): Promise<unknown> {
    const reply = this.#connection.sendRequest(method, params).catch((error) => {
      throw error instanceof ResponseError
        ? new SkillError(`The language server refused: ${error.message.slice(0, 500)}`)
        : error;
    });
    return Promise.race([this.#ended, reply]);
  }
}
