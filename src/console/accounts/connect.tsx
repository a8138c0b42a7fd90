import { useMutation } from "@tanstack/preact-query";
import { useState } from "preact/hooks";
import type { AccountInfo } from "../../core/call/account.ts";
import { api } from "../api.ts";
import { t } from "../language.ts";
import { refresh } from "../queries.ts";
import { Failure } from "../ui/parts.tsx";
import { accountPath } from "./accounts.ts";
import { goToProvider, isFinishing } from "./provider.ts";

interface Props {
  account: AccountInfo;
}

function ProviderButton({ account: { name, connected } }: Props) {
  const leaving = useMutation({ mutationFn: () => goToProvider(name) });
  return (
    <>
      <button
        type="button"
        class={connected ? "" : "primary"}
        disabled={leaving.isPending || isFinishing.value}
        onClick={() => leaving.mutate()}
      >
        {t(connected ? "Connect again" : "Connect")}
      </button>
      <Failure error={leaving.error} />
    </>
  );
}

function TokenForm({ account: { name, connected } }: Props) {
  const [token, setToken] = useState("");
  const saving = useMutation({
    mutationFn: () => api(accountPath(name), { method: "PUT", body: { token: token.trim() } }),
    onSuccess: () => {
      setToken("");
      return refresh("accounts");
    },
  });
  const submit = (event: Event) => {
    event.preventDefault();
    saving.mutate();
  };
  const label = t(connected ? "A new personal token" : "Your personal token");
  return (
    <form class="row grow" onSubmit={submit}>
      <input
        type="password"
        class="grow reason"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        required
        value={token}
        onInput={(event) => setToken(event.currentTarget.value)}
      />
      <button type="submit" class={connected ? "" : "primary"} disabled={saving.isPending}>
        {t("Save")}
      </button>
      <Failure error={saving.error} />
    </form>
  );
}

/** The controls that connect an account, to go in a row. */
export const Connect = (props: Props) =>
  props.account.type === "token" ? <TokenForm {...props} /> : <ProviderButton {...props} />;
