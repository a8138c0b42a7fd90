import type { ComponentChildren } from "preact";
import { t } from "../language.ts";
import { me, shortName } from "../session.ts";
import { LoadState } from "../ui/parts.tsx";
import { useAccounts } from "./accounts.ts";
import { Connect } from "./connect.tsx";

interface Props {
  name: string;
  /** The way to go on, which is shown once the account is connected. */
  children?: ComponentChildren;
}

/** Shown in place of the result of a call that needs an account. */
export function AccountPrompt({ name, children }: Props) {
  const query = useAccounts();
  // An earlier list may be from before the provider revoked the grant.
  if (!query.data || !query.isFetchedAfterMount) return <LoadState of={{ ...query, data: undefined }} />;
  const account = query.data.accounts.find((each) => each.name === name);
  if (!account) return <p>{t("This needs the account {name}, which you cannot connect. Ask an admin.", { name })}</p>;
  const { connected, host, shared } = account;
  // A token that upstream refuses stays connected, so there is always a way to replace it.
  return (
    <div class="stack account">
      <p>
        {connected
          ? t("Your account {name} is connected. If {host} refuses it, connect it again.", { name, host })
          : t("This needs your account {name}, at {host}.", { name, host })}
      </p>
      {shared && <p class="muted">{t("Everyone's calls use the account that you connect here.")}</p>}
      <div class="row">
        {connected && children}
        <Connect account={account} />
      </div>
    </div>
  );
}

/** On a waiting job. Only its owner can connect the account, unless that is a shared one. */
export function AccountWait({ name, owner }: { name: string; owner: string }) {
  const isShared = useAccounts().data?.accounts.some((each) => each.name === name && each.shared);
  if (isShared || owner === me.value.caller.name) return <AccountPrompt name={name} />;
  return <p>{t("It goes on when {owner} connects the account {name}.", { owner: shortName(owner), name })}</p>;
}
