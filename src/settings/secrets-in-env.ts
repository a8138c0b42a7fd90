import { unescape as unescapeUri } from "node:querystring";
import { KEY_SETTING, splitKeys } from "./encryption-keys.ts";
import type { Env } from "./env.ts";

const ENDS_AS_SECRET =
  /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH)$|SECRET_|_SECRET|PRIVATE_KEY/i;
/** As in PGPASSWORD, MYSQL_PWD and STRIPE_KEY_LIVE. */
const HAS_SECRET_WORD = /(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|(API|ACCESS)KEY|(^|_)(KEY|PASS)|_(PWD|PAT))\d*(_|$)/i;
/** As in PASSWORD_FILE and TOKEN_LIMIT, which are about a secret and hold none. */
const ENDS_AS_SETTING =
  /_(FILE|PATH|DIR|UR[LI]|ENDPOINT|HOST|ID|NAME|HEADER|PREFIX|TYPE|FORMAT|ALGORITHM|MODE|TTL|EXPIR\w+|LIMIT|LENGTH|SIZE|COUNT|BUDGET|MS|SECONDS)$/i;

const URL_PASSWORD = /\w:\/\/[^/:@\s]*:([^\s/]+)@/g;
/** A field of a URL's query, or of a connection string. */
const SECRET_FIELD = /(?:^|[?&;\s])(?:\w*(?:password|passwd|secret|token|key)|pwd|pass|sig)=(?:'([^']+)'|([^&;\s]+))/gi;

export const isNamedAsSecret = (name: string) =>
  ENDS_AS_SECRET.test(name) || (HAS_SECRET_WORD.test(name) && !ENDS_AS_SETTING.test(name));

export function secretsInside(value: string): string[] {
  const matches = [...value.matchAll(URL_PASSWORD), ...value.matchAll(SECRET_FIELD)];
  const written = matches.map(([, first, second]) => first ?? second ?? "");
  return [...written, ...written.map((secret) => unescapeUri(secret))];
}

/** The values of variables that are named like secrets, and the passwords inside URLs and connection strings. */
export function secretsIn(env: Env): string[] {
  return Object.entries(env)
    .flatMap(([name, value = ""]) => [...(isNamedAsSecret(name) ? [value] : []), ...secretsInside(value)])
    .concat(splitKeys(env[KEY_SETTING]))
    .filter((secret) => !/^(true|false|none)$/i.test(secret));
}
