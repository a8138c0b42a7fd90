const QUICK_MS = 1;

/**
 * Runs `work`, which must not reject, and sends its outcome. A quick one is sent at the end of this turn of the event
 * loop: running a turn's calls and then writing their answers costs far less than going back and forth between the two.
 */
export function answer<T>(work: () => Promise<T>, send: (outcome: T) => void): void {
  const began = performance.now();
  void work().then((outcome) => (performance.now() - began < QUICK_MS ? setImmediate(send, outcome) : send(outcome)));
}
