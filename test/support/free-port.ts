import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/**
 * A loopback port for a program that cannot pick its own. It is below those that the system hands out, so that no other
 * socket takes it before the program starts, or while a test has it stopped.
 */
export async function freePort() {
  const port = randomInt(12_000, 32_000);
  const probe = createServer().listen(port, "127.0.0.1");
  try {
    await once(probe, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(probe.close(), "close");
  return port;
}
