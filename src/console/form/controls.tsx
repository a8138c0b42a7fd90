import { useState } from "preact/hooks";
import { FileControl } from "../files/file-control.tsx";
import { type Phrase, t } from "../language.ts";
import type { ControlProps } from "./control-props.ts";
import { DateControl, pickerFor } from "./date-control.tsx";
import { fromJson, RawInput, writeValue } from "./form-value.ts";
import { type Choice, isChoice, type Shape } from "./shapes.ts";

type Typing = { currentTarget: { value: string } };

/** By their last word, as in `new_string` and `emailBody`. A `code` is more often a short one. */
const LONG_TEXTS = /(^|[_ -])(content|text|body|prompt|message|string|sql|script|notes?)$/;
const LONGEST_LINE = 1000;

/** Enter adds a line to such a text, and in any other field runs the skill. */
function isLong(name: string, { schema }: Shape): boolean {
  if ("contentMediaType" in schema) return true;
  if ("pattern" in schema || "format" in schema) return false;
  // A large one says nothing: some APIs put the same on every text.
  if (typeof schema.maxLength === "number" && schema.maxLength <= LONGEST_LINE) return false;
  return LONG_TEXTS.test(name.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase());
}

const maskedIf = (isSecret: boolean): object => ({ type: isSecret ? "password" : "text", autocomplete: "off" });

const placeholderOf = ({ schema }: Shape) =>
  schema.default === undefined ? "" : t("Default: {value}", { value: JSON.stringify(schema.default) });

/** Tells an empty value from none, which look the same. */
export const SendEmpty = ({
  label,
  isOn,
  onChange,
}: {
  label: Phrase;
  isOn: boolean;
  onChange(isOn: boolean): void;
}) => (
  <label class="hint">
    <input type="checkbox" checked={isOn} onChange={(event) => onChange(event.currentTarget.checked)} /> {t(label)}
  </label>
);

function TextControl({ shape, name, value, isSecret, isItem, attributes, onChange }: ControlProps) {
  const text = typeof value === "string" ? value : "";
  const [wantsLines, setLines] = useState(isLong(name, shape));
  const common = {
    ...attributes,
    value: text,
    placeholder: value === undefined ? placeholderOf(shape) : "",
    onInput: ({ currentTarget }: Typing) => onChange(currentTarget.value || (isItem ? "" : undefined)),
  };
  // A field of one line would drop the breaks of what is pasted.
  function paste(event: ClipboardEvent & { currentTarget: HTMLInputElement }) {
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (!pasted.trim().includes("\n")) return;
    event.preventDefault();
    const { selectionStart, selectionEnd } = event.currentTarget;
    setLines(true);
    onChange(text.slice(0, selectionStart ?? 0) + pasted + text.slice(selectionEnd ?? 0));
  }
  const hasLines = (wantsLines && !isSecret) || /[\r\n]/.test(text);
  return (
    <>
      {hasLines ? (
        <textarea {...common} class={isSecret ? "masked" : undefined} spellcheck={!isSecret} rows={2} />
      ) : (
        <input {...common} {...maskedIf(isSecret)} onPaste={paste} />
      )}
      <div class="row options">
        {!text && !isItem && !shape.schema.minLength && (
          <SendEmpty label="Send empty text" isOn={value === ""} onChange={(isOn) => onChange(isOn ? "" : undefined)} />
        )}
        {!hasLines && !isSecret && (
          <button type="button" class="quiet hint" onClick={() => setLines(true)}>
            {t("Several lines")}
          </button>
        )}
      </div>
    </>
  );
}

function TypedControl({ shape, value, isSecret, isItem, attributes, onChange }: ControlProps) {
  const as = shape.kind === "number" ? "number" : "json";
  const common = {
    ...attributes,
    value:
      value instanceof RawInput ? value.text : value === undefined ? "" : writeValue(value, isSecret ? undefined : ""),
    placeholder: placeholderOf(shape) || (as === "json" ? "JSON" : ""),
    onInput: ({ currentTarget: { value: text } }: Typing) =>
      onChange(text || isItem ? new RawInput(as, text) : undefined),
  };
  return (
    <>
      {as === "json" && !isSecret ? (
        <textarea {...common} class="mono" rows={1} />
      ) : (
        <input {...common} {...maskedIf(isSecret)} />
      )}
      {value instanceof RawInput && !value.isValid && (
        <p class="violation">
          {t(as === "number" ? "Type a number, such as 12.5." : "Type JSON. A text goes in double quotes.")}
        </p>
      )}
    </>
  );
}

function labelOf({ value, title }: Choice): string {
  if (title) return title;
  if (typeof value === "boolean") return t(value ? "Yes" : "No");
  return typeof value === "string" && value.trim() ? value : JSON.stringify(value);
}

function ChoiceControl({ shape, value, isItem, attributes, onChange }: ControlProps) {
  const { choices = [] } = shape;
  const isAmbiguous = new Set(choices.map(labelOf)).size < choices.length;
  const chosen = choices.findIndex((choice) => isChoice(choice, value));
  const change = ({ currentTarget }: Typing) => {
    const choice = choices[Number(currentTarget.value)];
    onChange(choice && fromJson(choice.value));
  };
  return (
    <>
      <select {...attributes} value={chosen} onChange={change}>
        {(!isItem || chosen < 0) && <option value={-1}>{(!isItem && placeholderOf(shape)) || t("Not set")}</option>}
        {choices.map((choice, index) => (
          <option key={index} value={index}>
            {isAmbiguous ? `${choice.title ?? ""} ${JSON.stringify(choice.value)}`.trim() : labelOf(choice)}
          </option>
        ))}
      </select>
      {isItem && chosen < 0 && <p class="violation">{t("Choose one, or remove the item.")}</p>}
    </>
  );
}

/** A box that has had to show a text stays, or it would turn into a picker under the cursor. */
function TextOrDate(props: ControlProps) {
  const [isText] = useState(() => !pickerFor(props));
  const picker = isText ? undefined : pickerFor(props);
  return picker ? <DateControl {...props} picker={picker} /> : <TextControl {...props} />;
}

export function Control(props: ControlProps) {
  const { shape } = props;
  if (shape.kind === "file") return <FileControl {...props} />;
  if (shape.kind === "text") return <TextOrDate key={shape.schema.format} {...props} />;
  if (shape.kind === "choice") return <ChoiceControl {...props} />;
  if (shape.kind !== "null") return <TypedControl {...props} />;
  return <ChoiceControl {...props} shape={{ ...shape, choices: [{ value: null }] }} />;
}
