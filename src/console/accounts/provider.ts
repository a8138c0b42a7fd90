// The way to an account's provider and back. The service holds the verifier, and checks who comes back.

import { signal } from "@preact/signals";
import { api } from "../api.ts";
import { putAside } from "../aside.ts";
import { refresh } from "../queries.ts";
import { goTo } from "../route.ts";
import { BASE, tabValue } from "../session.ts";
import { accountPath } from "./accounts.ts";

const departure = tabValue<{ state: string | null; hash: string }>("account departure");
/** Stored, since the person may have to sign in before it can be sent. */
const unsentAnswer = tabValue<Record<string, string>>("account answer");

export const isFinishing = signal(false);
export const finishFailure = signal<Error | undefined>(undefined);

export async function goToProvider(name: string): Promise<void> {
  const { url } = await api<{ url: string }>(`${accountPath(name)}/connect`, { method: "POST" });
  departure.set({ state: new URL(url).searchParams.get("state"), hash: location.hash });
  putAside();
  location.assign(url);
}

/** Takes a provider's answer out of the address, if the page was opened by one, and returns to where the person was. */
export function takeProviderAnswer(): void {
  const query = new URLSearchParams(location.search);
  const state = query.get("state");
  if (!state?.startsWith("account.")) return;
  unsentAnswer.set(Object.fromEntries([...query].filter(([name]) => ["state", "code", "iss", "error"].includes(name))));
  isFinishing.value = true;
  const left = departure.get();
  goTo(`${BASE}/${left?.state === state ? left.hash : "#/accounts"}`, { replaces: true });
}

/** For when the person is signed in. A code works only once, so it is never sent again. */
export async function sendProviderAnswer(): Promise<void> {
  const body = unsentAnswer.get();
  if (!body) return;
  unsentAnswer.set(undefined);
  isFinishing.value = true;
  await api("/accounts/callback", { body }).catch((error: Error) => {
    finishFailure.value = error;
  });
  await refresh("accounts");
  isFinishing.value = false;
}
