import type { JsonObject } from "../../util/json.ts";
import { type FormValue, writeValue } from "../form/form-value.ts";
import { withoutSecrets } from "../form/secrets.ts";
import { t } from "../language.ts";
import { BASE, credentials } from "../session.ts";
import { Code, CopyButton } from "../ui/parts.tsx";

const shellQuoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

export function Curl({ id, schema, args }: { id: string; schema: JsonObject; args: FormValue }) {
  const curl = [
    `curl ${shellQuoted(`${BASE}/skills/${id}`)}`,
    ...(credentials.get() ? ['-H "authorization: Bearer $KEY"'] : []),
    "-H 'content-type: application/json'",
    `-d ${shellQuoted(writeValue(withoutSecrets(schema, args, (name) => `<${name}>`)))}`,
  ].join(" \\\n  ");
  return (
    <section class="card stack curl" aria-label={t("As curl")}>
      <div class="row spread">
        <h3>{t("As curl")}</h3>
        <CopyButton text={curl} />
      </div>
      <Code>{curl}</Code>
    </section>
  );
}
