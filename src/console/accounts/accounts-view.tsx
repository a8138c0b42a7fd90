import { useMutation } from "@tanstack/preact-query";
import type { AccountInfo } from "../../core/call/account.ts";
import { api } from "../api.ts";
import { t } from "../language.ts";
import { refresh } from "../queries.ts";
import { route } from "../route.ts";
import { Badge, Empty, Failure, LoadState, Notice, Time } from "../ui/parts.tsx";
import { State } from "../ui/state.tsx";
import { accountPath, useAccounts } from "./accounts.ts";
import { Connect } from "./connect.tsx";

function AccountCard({ account }: { account: AccountInfo }) {
  const { name, host, shared, connected, connectedAt } = account;
  const leaving = useMutation({
    mutationFn: () => api<{ revoked: boolean }>(accountPath(name), { method: "DELETE" }),
    onSuccess: () => refresh("accounts"),
  });
  return (
    <li class="card stack account" aria-label={name}>
      <div class="row spread">
        <h3>
          {name} <State name={connected ? "connected" : "not connected"} />{" "}
          {shared && <Badge tone="info">{t("Shared")}</Badge>}
        </h3>
        <span class="muted">
          {host} {connectedAt && "· "}
          {connectedAt && <Time at={connectedAt} />}
        </span>
      </div>
      {shared && <p class="muted">{t("Everyone's calls use the account that you connect here.")}</p>}
      <div class="row">
        <Connect account={account} />
        {connected && (
          <button type="button" disabled={leaving.isPending} onClick={() => leaving.mutate()}>
            {t("Disconnect")}
          </button>
        )}
      </div>
      <Failure error={leaving.error} />
      {!connected && leaving.data?.revoked === false && (
        <Notice tone="warn">
          {t("The token is forgotten here, but may still work. Revoke it at {host}.", { host })}
        </Notice>
      )}
    </li>
  );
}

/** All of the caller's accounts, or the one that a link names. */
export function AccountsView() {
  const query = useAccounts();
  const { encodedId: id } = route.value;
  const shown = query.data?.accounts.filter(({ name }) => id === undefined || encodeURIComponent(name) === id);
  return (
    <div class="detail page narrow">
      <div class="stack tight">
        <div class="row spread">
          <h2>{t("Accounts")}</h2>
          {id && <a href="#/accounts">{t("All accounts")}</a>}
        </div>
        <p class="muted">{t("Skills act as you in the services that you connect.")}</p>
      </div>
      <LoadState of={query} />
      {shown?.length === 0 && (
        <Empty title={t("Nothing to connect")}>
          {id
            ? t("{name} is not an account that you can connect. If it is a shared one, ask an admin.", { name: id })
            : t("None of your skills needs an account.")}
        </Empty>
      )}
      <ul class="stack">
        {shown?.map((account) => (
          <AccountCard key={account.name} account={account} />
        ))}
      </ul>
    </div>
  );
}
