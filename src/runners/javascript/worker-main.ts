// A worker's process: its channel to the service, and the ways in which it ends.

import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { Worker } from "node:worker_threads";
import { readLines } from "../../util/lines.ts";
import { messageOf, stackOf } from "../../util/text.ts";
import { FROM_WORKER_FD, type FromWorker, Outbox, TO_WORKER_FD, type ToWorker } from "./worker-channel.ts";
import { loadSkill } from "./worker-skill.ts";

/** A result is held back for the rest of its batch only while the batch is quick. */
const BATCH_MS = 1;

/** Runs in a thread, since a handler in an endless loop would never see that the service has been killed. */
const END_WITH_SERVICE = `const { workerData: service } = require("node:worker_threads");
setInterval(() => process.ppid === service || process.kill(-process.pid, "SIGKILL"), 1000);`;

// The write blocks, so that a message is out before a handler can keep the thread busy or exit.
const outbox = new Outbox<FromWorker>((line) => writeFileSync(FROM_WORKER_FD, `${line}\n`));

function listen(): void {
  const early: ToWorker[] = [];
  let receive = (message: ToWorker): void => {
    if (message.type !== "load") return void early.push(message);
    void loadSkill(message.setup, outbox).then((handle) => {
      receive = handle ?? receive;
      for (const waiting of early.splice(0)) receive(waiting);
    });
  };
  const input = new Socket({ fd: TO_WORKER_FD, writable: false }).on("close", () => process.exit());
  readLines(input, (line) => {
    const began = performance.now();
    for (const message of JSON.parse(line) as ToWorker[]) {
      receive(message);
      if (performance.now() - began > BATCH_MS) outbox.flush();
    }
  });
}

process.on("unhandledRejection", (reason) => outbox.send({ type: "stray", stack: stackOf(reason) }));
process.on("uncaughtException", (error) => {
  outbox.send({ type: "uncaught", message: messageOf(error), stack: stackOf(error) });
  process.exit(1);
});
process.on("exit", () => outbox.flush());
new Worker(END_WITH_SERVICE, { eval: true, workerData: Number(process.argv[2]), execArgv: [], env: {} }).unref();
listen();
