import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { MAX_VALUE_SIZE } from "../../core/json-value.ts";
import type { Env } from "../../settings/env.ts";
import { within } from "../../util/async.ts";
import { isObject, type Json, parseJson } from "../../util/json.ts";
import { packagePath } from "../../util/package.ts";
import { signalGroup } from "../../util/run-process.ts";
import { DISPOSE_MS } from "../entry.ts";

export interface PythonReply {
  value?: Json;
  error?: string;
  expected?: boolean;
  stack?: string;
  /** Why the result is not JSON. */
  unfit?: string;
  /** The project's files that have been imported. */
  files?: string[];
}

/** One Python process, which has imported one module and runs one call at a time. */
export class Interpreter {
  /** Its value lists the module's functions. */
  readonly loaded: Promise<PythonReply>;
  readonly exited: Promise<void>;
  isAlive = true;
  readonly #child: ChildProcess;
  #onReply?: (reply: PythonReply) => void;
  #partial = "";

  constructor(python: string, file: string, root: string, env: Env) {
    // With bytecode, Python would miss an edit that keeps the size within the same second.
    this.#child = spawn(python, ["-B", "-u", "-X", "utf8", packagePath("dist/host.py"), file, root], {
      cwd: root,
      env,
      stdio: ["pipe", "pipe", "inherit"],
      detached: process.platform !== "win32",
    });
    this.loaded = this.#nextReply();
    this.#child.stdin?.on("error", () => {});
    this.#child.stdout?.setEncoding("utf8").on("data", (text) => this.#read(text));
    this.exited = new Promise<string>((resolve) => {
      this.#child.on("error", ({ code }: NodeJS.ErrnoException) =>
        resolve(`Python cannot be started (${code}). Install it, or set SKILLS_PYTHON.`),
      );
      this.#child.on("exit", () => {
        this.isAlive = false;
        signalGroup(this.#child, "SIGKILL");
      });
      this.#child.on("close", (code, signal) =>
        resolve(`Python ${signal ? `was ended by ${signal}` : `exited with code ${code}`}.`),
      );
    }).then((error) => {
      this.isAlive = false;
      this.#onReply?.({ error });
    });
    // A running call's deadline keeps the process alive, and an idle interpreter should not.
    for (const handle of [this.#child, this.#child.stdin as Socket | null, this.#child.stdout as Socket | null])
      handle?.unref();
  }

  call(name: string, args: Json): Promise<PythonReply> {
    this.#child.stdin?.write(`${JSON.stringify([name, args])}\n`);
    return this.#nextReply();
  }

  kill(): void {
    this.isAlive = false;
    signalGroup(this.#child, "SIGKILL");
  }

  /** Lets the module's `dispose` run first. */
  async stop(): Promise<void> {
    this.isAlive = false;
    this.#child.stdin?.end();
    await within(DISPOSE_MS, this.exited, () => this.kill());
  }

  #nextReply(): Promise<PythonReply> {
    return new Promise((resolve) => {
      this.#onReply = resolve;
    });
  }

  #read(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() as string;
    // Python's own start-up may print before the channel is taken.
    for (const reply of lines.filter(Boolean).map(parseJson)) if (isObject(reply)) this.#onReply?.(reply);
    // Each character beyond ASCII travels as six.
    if (this.#partial.length <= 6 * MAX_VALUE_SIZE) return;
    this.#partial = "";
    this.kill();
    this.#onReply?.({ unfit: "it is past the size limit" });
  }
}
