import { afterAll, beforeAll, onTestFinished } from "vitest";

let sharedCleanUps;

/** Undoes something once the test has finished or, inside `shared`, once its suite has. */
export const cleanUp = (undo) => (sharedCleanUps ? void sharedCleanUps.push(undo) : onTestFinished(undo));

/** Sets something up once for the tests of a file or a `describe`. The object has the set-up's fields once they run. */
export function shared(setUp) {
  const fields = {};
  const cleanUps = [];
  beforeAll(async () => {
    sharedCleanUps = cleanUps;
    try {
      Object.assign(fields, await setUp());
    } finally {
      sharedCleanUps = undefined;
    }
  });
  afterAll(async () => {
    for (const undo of cleanUps.reverse()) await undo();
  });
  return fields;
}
