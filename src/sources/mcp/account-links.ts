import { setMaxListeners } from "node:events";
import type { AccessToken, AccountHolder, AccountSpec } from "../../core/call/account.ts";
import type { Host } from "../../kinds/kind.ts";
import { messageOf } from "../../util/text.ts";
import { Bearer } from "./bearer.ts";
import type { McpConnection } from "./connection.ts";
import { RequestFailure } from "./request.ts";
import type { Endpoint } from "./server-setting.ts";

/** Those that are in use are bounded by the calls in flight. */
const MAX_IDLE_LINKS = 100;

interface Link {
  grantId: string;
  connection: Promise<McpConnection>;
  calls: number;
  timer?: NodeJS.Timeout;
}

/** A server's connections for calls: one for each grant, since a session may remember who began it. */
export class AccountLinks {
  readonly #links = new Map<string, Link>();
  /** The one that has been idle longest comes first. */
  readonly #idle = new Set<Link>();
  readonly #stop = new AbortController();

  constructor(
    private readonly spec: AccountSpec,
    private readonly endpoint: Endpoint,
    private readonly host: Host,
  ) {
    // Each link that is connecting listens to it.
    setMaxListeners(0, this.#stop.signal);
  }

  /** Does `work` on the holder's own connection. It fails with a `RequestFailure`, or for want of an account. */
  async use<Result>(holder: AccountHolder, work: (connection: McpConnection) => Promise<Result>): Promise<Result> {
    const token = await this.host.accountTokens.get(this.spec, holder);
    const link = this.#links.get(token.grantId) ?? this.#open(holder, token);
    link.calls++;
    clearTimeout(link.timer);
    this.#idle.delete(link);
    try {
      const connection = await link.connection.catch((error) => {
        throw new RequestFailure("not run", messageOf(error), error);
      });
      return await work(connection);
    } catch (error) {
      if (error instanceof RequestFailure && error.outcome !== "answered") this.#forget(link);
      throw error;
    } finally {
      if (--link.calls === 0) this.#release(link);
    }
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await Promise.all([...this.#links.values()].map((link) => this.#close(link)));
  }

  #open({ caller: { name, admin }, consoleUrl }: AccountHolder, token: AccessToken): Link {
    const { spec, endpoint, host } = this;
    const { grantId } = token;
    // A link outlives its first call, so it keeps no more of the caller than its name.
    const bearer = new Bearer(spec, { caller: { name, admin }, consoleUrl }, token, host, endpoint.transport === "sse");
    const connection = import("./connection.ts").then(({ McpConnection }) =>
      McpConnection.open(spec.name, endpoint, host, this.#stop.signal, bearer),
    );
    const link: Link = { grantId, connection, calls: 0 };
    this.#links.set(grantId, link);
    const drop = () => (link.calls === 0 ? this.#close(link) : this.#forget(link));
    connection.then(({ ended }) => ended).then(drop, drop);
    return link;
  }

  #release(link: Link): void {
    if (this.#links.get(link.grantId) !== link) return void this.#close(link);
    this.#idle.add(link);
    link.timer = setTimeout(() => this.#close(link), this.host.settings.idleMs).unref();
    const [oldest] = this.#idle;
    if (oldest && this.#idle.size > MAX_IDLE_LINKS) void this.#close(oldest);
  }

  /** The next call opens another. The calls that are using this one go on. */
  #forget(link: Link): void {
    if (this.#links.get(link.grantId) === link) this.#links.delete(link.grantId);
  }

  #close(link: Link): Promise<void> {
    this.#forget(link);
    this.#idle.delete(link);
    clearTimeout(link.timer);
    return link.connection.then((connection) => connection.close()).catch(() => {});
  }
}
