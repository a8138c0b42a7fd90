import type { CallResult } from "../../core/call/call-result.ts";
import { isObject, type Json } from "../../util/json.ts";
import { FilesIn } from "../files/file-chip.tsx";
import { t } from "../language.ts";
import { Diff, isDiff } from "./diff.tsx";
import { Code, Failure } from "./parts.tsx";
import { Rows, tableIn } from "./rows.tsx";

function Block({ block }: { block: Json }) {
  if (!isObject(block)) return <Code>{block}</Code>;
  const isImage = block.type === "image" && /^image\/\w+$/.test(`${block.mimeType}`);
  return isImage ? (
    <img src={`data:${block.mimeType};base64,${block.data}`} alt={t("Returned by the skill")} />
  ) : (
    <Code>{block.text ?? block}</Code>
  );
}

function PlainValue({ value }: { value: Json }) {
  if (isDiff(value)) return <Diff text={value} />;
  if (isObject(value) && Array.isArray(value.$content))
    return (
      <>
        {value.$content.map((block, index) => (
          <Block key={index} block={block} />
        ))}
      </>
    );
  if (isObject(value) && isDiff(value.diff))
    return (
      <>
        <Diff text={value.diff} />
        <Code>{{ ...value, diff: undefined }}</Code>
      </>
    );
  const table = tableIn(value);
  return table ? <Rows table={table} value={value} /> : <Code>{value}</Code>;
}

export const Value = ({ value }: { value: Json }) => (
  <>
    <FilesIn value={value} />
    <PlainValue value={value} />
  </>
);

export const Outcome = ({ of }: { of: CallResult }) =>
  of.ok ? <Value value={of.result} /> : <Failure error={of.error} />;
