import { MAX_VALUE_SIZE } from "../../../core/json-value.ts";
import type { Env } from "../../../settings/env.ts";
import { within } from "../../../util/async.ts";
import { DISPOSE_MS } from "../../../util/dispose.ts";
import { isObject, type Json, parseReply } from "../../../util/json.ts";
import { packagePath } from "../../../util/package.ts";
import { howItEnded } from "../../../util/run-process.ts";
import { HostProcess } from "../../host-process.ts";

/** Each character beyond ASCII travels as six. */
const MAX_LINE_LENGTH = 6 * MAX_VALUE_SIZE;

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
  readonly #process: HostProcess;
  #isEnding = false;
  #onReply?: (reply: PythonReply) => void;

  constructor(python: string, file: string, root: string, env: Env) {
    // With bytecode, Python would miss an edit that keeps the size within the same second.
    this.#process = new HostProcess(python, ["-B", "-u", "-X", "utf8", packagePath("dist/host.py"), file, root], {
      cwd: root,
      env,
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.loaded = this.#nextReply();
    this.#process.readLines((line) => this.#receive(line), {
      maxLength: MAX_LINE_LENGTH,
      onPassed: () => {
        this.kill();
        this.#onReply?.({ unfit: "it is past the size limit" });
      },
    });
    this.exited = this.#process.ended.then((end) => {
      this.#isEnding = true;
      const error = end.startError
        ? `Python cannot be started (${end.startError}). Install it, or set SKILLS_PYTHON.`
        : `Python ${howItEnded(end)}.`;
      this.#onReply?.({ error });
    });
  }

  get isAlive(): boolean {
    return !this.#isEnding && !this.#process.hasExited;
  }

  call(name: string, argsJson: string): Promise<PythonReply> {
    this.#process.writeLine(`[${JSON.stringify(name)},${argsJson}]`);
    return this.#nextReply();
  }

  kill(): void {
    this.#isEnding = true;
    this.#process.kill();
  }

  /** Lets the module's `dispose` run first. */
  async stop(): Promise<void> {
    this.#isEnding = true;
    this.#process.endInput();
    await within(DISPOSE_MS, this.exited, () => this.kill());
  }

  #nextReply(): Promise<PythonReply> {
    return new Promise((resolve) => {
      this.#onReply = resolve;
    });
  }

  #receive(line: string): void {
    const reply = parseReply(line);
    // Python's own start-up may print before the channel is taken.
    if (isObject(reply)) this.#onReply?.(reply);
  }
}
