import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { IPty } from "@lydell/node-pty";
import { minimalEnv, type SkillContext, SkillError } from "skill-dispatcher";
import { Tail } from "../shell/tail.ts";
import { workingFolder } from "../shell/working-folder.ts";
import type {
  TerminalCloseArgs,
  TerminalOpenArgs,
  TerminalReadArgs,
  TerminalSendArgs,
  TerminalSignalArgs,
} from "./types.generated.ts";

type Context = SkillContext<{ idleMs?: number } | undefined>;

const MAX_PER_CALLER = 8;
const SCROLLBACK = 7000;
const IDLE_MS = 900_000;
/** A program that has been silent for this long is taken to be waiting for input. */
const QUIET_MS = 300;
const HANG_UP_MS = 500;
/** The terminal turns these keys into signals for whatever is in the foreground. */
const KEYS: Record<string, string> = { SIGINT: "\x03", SIGQUIT: "\x1c", SIGTSTP: "\x1a" };

const terminals = new Map<string, Terminal>();

class Terminal {
  readonly id = randomUUID().slice(0, 8);
  readonly idle: NodeJS.Timeout;
  exitCode?: number;
  #unread = new Tail(SCROLLBACK);
  #lastOutputAt?: number;

  constructor(
    readonly pty: IPty,
    readonly owner: string,
    readonly command: string,
    idleMs: number,
  ) {
    this.idle = setTimeout(() => this.close(), idleMs).unref();
    pty.onData((text) => {
      this.#unread.add(text);
      this.#lastOutputAt = performance.now();
    });
    pty.onExit(({ exitCode, signal }) => {
      this.exitCode = signal ? 128 + signal : exitCode;
    });
  }

  /** What it has printed since the last read, once it has gone quiet or the time is up. */
  async read(waitMs: number, signal: AbortSignal) {
    const began = performance.now();
    const isQuiet = () =>
      this.#lastOutputAt !== undefined && performance.now() - Math.max(began, this.#lastOutputAt) > QUIET_MS;
    while (performance.now() - began < waitMs && this.exitCode === undefined && !isQuiet())
      await sleep(25, undefined, { signal });
    const output = stripVTControlCharacters(`${this.#unread}`).replace(/\r+\n/g, "\n");
    [this.#unread, this.#lastOutputAt] = [new Tail(SCROLLBACK), undefined];
    return { terminal_id: this.id, exit_code: this.exitCode, output };
  }

  signal(name: string): void {
    try {
      process.kill(-this.pty.pid, name);
    } catch {
      // It has ended already.
    }
  }

  async close(): Promise<void> {
    terminals.delete(this.id);
    clearTimeout(this.idle);
    if (this.exitCode !== undefined) return;
    // A shell passes the hang-up on to its jobs.
    this.pty.kill();
    await sleep(HANG_UP_MS);
    this.signal("SIGKILL");
  }
}

const ownedBy = ({ caller }: Context) => [...terminals.values()].filter(({ owner }) => owner === caller.name);

function find(id: string, ctx: Context, mustRun = false): Terminal {
  const terminal = ownedBy(ctx).find((candidate) => candidate.id === id);
  if (!terminal) throw new SkillError(`There is no terminal "${id}". It may have been idle too long; open another.`);
  if (mustRun && terminal.exitCode !== undefined)
    throw new SkillError(`Its program has exited with code ${terminal.exitCode}. Close it, and open another.`);
  terminal.idle.refresh();
  return terminal;
}

export async function terminal_open({ command, workdir, wait_ms }: TerminalOpenArgs, ctx: Context) {
  const { spawn } = await import("@lydell/node-pty").catch(() => {
    throw new SkillError("Terminals need the optional package @lydell/node-pty, which is not installed here.");
  });
  const cwd = await workingFolder(workdir, ctx);
  if (ownedBy(ctx).length >= MAX_PER_CALLER)
    throw new SkillError(`You have ${MAX_PER_CALLER} terminals open. Close one first.`);
  const pty = spawn("bash", command ? ["-c", command] : ["--norc"], {
    name: "dumb",
    cols: 200,
    rows: 50,
    cwd,
    env: minimalEnv(process.env),
  });
  const terminal = new Terminal(pty, ctx.caller.name, command ?? "bash", ctx.config?.idleMs ?? IDLE_MS);
  terminals.set(terminal.id, terminal);
  return terminal.read(wait_ms, ctx.signal);
}

export function terminal_send({ terminal_id, input, enter, wait_ms }: TerminalSendArgs, ctx: Context) {
  const terminal = find(terminal_id, ctx, true);
  terminal.pty.write(enter ? `${input}\r` : input);
  return terminal.read(wait_ms, ctx.signal);
}

export const terminal_read = ({ terminal_id, wait_ms }: TerminalReadArgs, ctx: Context) =>
  find(terminal_id, ctx).read(wait_ms, ctx.signal);

export function terminal_signal({ terminal_id, signal }: TerminalSignalArgs, ctx: Context) {
  const terminal = find(terminal_id, ctx, true);
  const key = KEYS[signal];
  if (key) terminal.pty.write(key);
  else terminal.signal(signal);
  return terminal.read(1000, ctx.signal);
}

export const terminal_list = (_: unknown, ctx: Context) => ({
  terminals: ownedBy(ctx).map(({ id, command, exitCode }) => ({ terminal_id: id, command, exit_code: exitCode })),
});

export async function terminal_close({ terminal_id }: TerminalCloseArgs, ctx: Context) {
  await find(terminal_id, ctx).close();
  return { closed: terminal_id };
}

export const dispose = () => Promise.all([...terminals.values()].map((terminal) => terminal.close()));
