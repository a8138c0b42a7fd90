import { useState } from "preact/hooks";
import type { ApiError } from "../api.ts";
import { putAside } from "../aside.ts";
import { t } from "../language.ts";
import { credentials } from "../session.ts";
import { Notice } from "../ui/parts.tsx";
import { LanguageButton } from "../ui/preferences.tsx";
import { beginSignIn, causeOf, issuerSettings, signOut } from "./issuer.ts";
import { refusalText } from "./token-fault.ts";

export function SignInForm({ refusal, failure }: { refusal: ApiError; failure?: Error }) {
  const [key, setKey] = useState("");
  const [error, setError] = useState(failure);
  const [isLeaving, setLeaving] = useState(false);
  const leave = async () => {
    setLeaving(true);
    await beginSignIn().catch(setError);
    setLeaving(false);
  };
  const held = credentials.get();
  const submit = (event: Event) => {
    event.preventDefault();
    credentials.set({ bearer: key.trim() });
    putAside();
    location.reload();
  };
  const isForbidden = refusal.code === "FORBIDDEN";
  return (
    <main>
      <form class="card stack sign-in" onSubmit={submit}>
        <div class="row spread">
          <h1>skill-dispatcher</h1>
          <LanguageButton />
        </div>
        {error && <Notice>{t("Signing in failed: {cause}", { cause: causeOf(error) })}</Notice>}
        {isForbidden && <Notice>{t("You may not use this service: {cause}", { cause: refusal.message })}</Notice>}
        {held && !isForbidden && <Notice>{refusalText(refusal, held.isToken === true)}</Notice>}
        {held && isForbidden && (
          <button type="button" onClick={signOut}>
            {t("Sign out")}
          </button>
        )}
        {issuerSettings && (
          <button type="button" class="primary" disabled={isLeaving} onClick={leave}>
            {t(isLeaving ? "Waiting for the issuer…" : "Sign in")}
          </button>
        )}
        <p class="muted">
          {t(
            issuerSettings
              ? "Or use a key. It is kept in this tab only."
              : "This service needs a key. It is kept in this tab only.",
          )}
        </p>
        <label class="field">
          {t("Key")}
          <input
            type="password"
            required
            pattern="[ -~]+"
            autocomplete="off"
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </label>
        <button type="submit" class={issuerSettings ? "" : "primary"}>
          {t("Continue")}
        </button>
      </form>
    </main>
  );
}
