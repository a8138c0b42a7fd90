// A worker's process: its channel to the service, and the ways in which it ends.

import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import { readLines } from "../../../util/lines.ts";
import { messageOf, stackOf } from "../../../util/text.ts";
import { loadSkill } from "./load-skill.ts";
import {
  FROM_WORKER_FD,
  type FromWorker,
  Outbox,
  TO_WORKER_FD,
  type ToWorker,
  type WorkerSetup,
} from "./worker-channel.ts";

/** The longest that a result is buffered while the rest of its batch runs. */
const BATCH_MS = 1;

/** Runs in a thread, since a handler in an endless loop would never see that the service has been killed. */
const WATCHDOG_SCRIPT = `const { workerData: service } = require("node:worker_threads");
setInterval(() => process.ppid === service || process.kill(-process.pid, "SIGKILL"), 1000);`;

// The write blocks, so that a message is out before a handler can keep the thread busy or exit.
const outbox = new Outbox<FromWorker>((line) => writeFileSync(FROM_WORKER_FD, `${line}\n`));

/** Messages that are read and not yet handled. */
const inbox: ToWorker[] = [];
let receive: ((message: ToWorker) => void) | undefined;
let isScheduled = false;

/** Goes back to reading after a slow call, since a call that waited behind it may have been cancelled meanwhile. */
function handleInbox(): void {
  isScheduled = false;
  const began = performance.now();
  while (receive && inbox.length > 0) {
    receive(inbox.shift() as ToWorker);
    if (performance.now() - began > BATCH_MS) return void schedule();
  }
  outbox.flush();
}

function schedule(): void {
  outbox.flush();
  if (!isScheduled) setImmediate(handleInbox);
  isScheduled = true;
}

/** Removes a call from the inbox. False if it has already started. */
function cancelQueued({ ticket }: ToWorker & { type: "abort" }): boolean {
  const index = inbox.findIndex((message) => message.type === "call" && message.ticket === ticket);
  if (index < 0) return false;
  inbox.splice(index, 1);
  outbox.send({ type: "result", ticket });
  return true;
}

async function load(setup: WorkerSetup): Promise<void> {
  receive = await loadSkill(setup, outbox);
  schedule();
}

function listen(): void {
  const input = new Socket({ fd: TO_WORKER_FD, writable: false }).on("close", () => process.exit());
  readLines(input, (line) => {
    for (const message of JSON.parse(line) as ToWorker[]) {
      if (message.type === "load") void load(message.setup);
      else if (message.type !== "abort" || !cancelQueued(message)) inbox.push(message);
    }
    schedule();
  });
}

process.on("unhandledRejection", (reason) => outbox.send({ type: "unhandled", stack: stackOf(reason) }));
process.on("uncaughtException", (error) => {
  outbox.send({ type: "uncaught", message: messageOf(error), stack: stackOf(error) });
  process.exit(1);
});
process.on("exit", () => outbox.flush());
new Worker(WATCHDOG_SCRIPT, { eval: true, workerData: Number(process.argv[2]), execArgv: [], env: {} }).unref();
listen();
