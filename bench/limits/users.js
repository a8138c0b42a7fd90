import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { authFor, issuerDocument, tokenFor } from "../issuer.js";
import { statusOf } from "../support.js";
import { endsAfter, skill, times } from "./subject.js";

async function reloadWith({ save, manifest, get }, change) {
  save({ ...manifest, ...change, skills: [...manifest.skills, skill("reloaded", { entry: "a.mjs:echo" })] });
  while ((await get("/skills/reloaded")).error) await sleep(50);
}

/** Returns a function that makes a user's headers. */
async function signIn(subject) {
  const { mock, mockUrl } = subject;
  mock.answer = () => issuerDocument(mockUrl);
  await reloadWith(subject, { auth: authFor(mockUrl) });
  return (...user) => ({ authorization: `Bearer ${tokenFor(mockUrl, ...user)}` });
}

export const USER_LIMITS = {
  "A token": {
    hasClients: true,
    prepare: signIn,
    check: ({ gives }, as) => gives("echo", {}, "UNAUTHORIZED", as("mei", { note: "x".repeat(30_000) })),
  },
  "Tokens that are remembered": {
    hasClients: true,
    prepare: signIn,
    async check({ gives, child }, as) {
      const sizes = [];
      for (let fifth = 0; fifth < 5; fifth++) {
        const lane = async (start) => {
          for (let user = start; user < 20_000; user += 16) await gives("echo", {}, "ok", as(`${fifth} ${user}`));
        };
        await Promise.all(times(16, lane));
        sizes.push(Math.round(statusOf(child, "VmRSS")));
      }
      console.log(`After each 20,000 users: ${sizes.join(", ")} MB`);
    },
  },
  "The reason for a decision": {
    async check({ gives }) {
      const { job } = await gives("guarded", {}, "APPROVAL_REQUIRED");
      await gives(`/jobs/${job.id}/deny`, { reason: "x".repeat(2001) }, "INVALID_REQUEST");
    },
  },
  "Waiting for a webhook": {
    waits: true,
    env: { HOOK_SECRET: "a secret" },
    prepare: (subject) => reloadWith(subject, { webhooks: [{ url: subject.mockUrl, secretEnv: "HOOK_SECRET" }] }),
    async check({ gives, mock }) {
      const until = async (count) => {
        while (mock.requests.length < count) await sleep(50);
      };
      await Promise.all(times(20, () => gives("guarded", {}, "APPROVAL_REQUIRED")));
      await until(1);
      await sleep(2000);
      assert.ok(mock.requests.length <= 8);
      await endsAfter(9, until(9));
    },
  },
};
