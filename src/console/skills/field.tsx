import { useId, useState } from "preact/hooks";
import type { Violation } from "../../schema/violations.ts";
import { isObject, type Json, type JsonObject, parseJson, pointerKeys, pointerTo, valueAt } from "../../util/json.ts";

interface Props {
  root: JsonObject;
  schema: Json | undefined;
  label: string;
  path: string;
  required?: boolean;
  value: Json | undefined;
  violations: Violation[];
  onChange(value: Json | undefined): void;
}

/** Below this depth, and so in any recursive schema, a value is typed as JSON. */
const MAX_DEPTH = 4;

/** The schema behind a reference, or behind a union whose only other branch is null. */
export function plain(root: JsonObject, schema: Json | undefined, hops = 0): JsonObject {
  if (!isObject(schema) || hops > 10) return {};
  const { $ref, anyOf, oneOf, allOf, ...rest } = schema;
  const target = typeof $ref === "string" ? valueAt(root, pointerKeys($ref)) : undefined;
  const branches = [target ?? anyOf ?? oneOf ?? allOf ?? []]
    .flat()
    .filter((branch) => isObject(branch) && branch.type !== "null");
  const merged = branches.length === 1 ? { ...plain(root, branches[0] as Json, hops + 1), ...rest } : rest;
  const types = [merged.type ?? (merged.properties ? "object" : [])].flat().filter((type) => type !== "null");
  return { ...merged, type: types.length === 1 ? (types[0] as Json) : null };
}

export function Properties({
  schema,
  value,
  onChange,
  ...props
}: Omit<Props, "label" | "schema"> & { schema: JsonObject }) {
  const object = isObject(value) ? value : {};
  const change = (name: string) => (next: Json | undefined) => {
    const entries = Object.entries({ ...object, [name]: next }).filter(([, item]) => item !== undefined);
    onChange(entries.length > 0 || props.required ? (Object.fromEntries(entries) as JsonObject) : undefined);
  };
  return (
    <>
      {Object.entries(isObject(schema.properties) ? schema.properties : {}).map(([name, property]) => (
        <Field
          {...props}
          key={name}
          label={name}
          schema={property}
          value={valueAt(object, [name])}
          onChange={change(name)}
          path={pointerTo(props.path, name)}
          required={[schema.required].flat().includes(name)}
        />
      ))}
    </>
  );
}

function Items({ schema, value, onChange, label, ...props }: Props & { schema: JsonObject }) {
  const items = Array.isArray(value) ? value : [];
  const blank =
    ({ object: {}, array: [], string: "" } as JsonObject)[`${plain(props.root, schema.items).type}`] ?? null;
  return (
    <>
      {items.map((item, index) => (
        <div class="item" key={`${items.length} ${index}`}>
          <Field
            {...props}
            required
            label={`${label} ${index + 1}`}
            schema={schema.items}
            path={`${props.path}/${index}`}
            value={item ?? undefined}
            onChange={(next) => onChange(items.with(index, next ?? blank))}
          />
          <button
            type="button"
            class="quiet"
            aria-label={`Remove ${label} ${index + 1}`}
            onClick={() => onChange(items.length > 1 || props.required ? items.toSpliced(index, 1) : undefined)}
          >
            Remove
          </button>
        </div>
      ))}
      <button type="button" onClick={() => onChange([...items, blank])}>
        Add to {label}
      </button>
    </>
  );
}

function parsed(text: string): Json {
  const value = parseJson(text);
  // Anything else is sent as the text that it is, for the service to say what it expected.
  return value === undefined ? text : value;
}

function Input({
  schema,
  value,
  onChange,
  shared,
}: Pick<Props, "value" | "onChange"> & { schema: JsonObject; shared: object }) {
  const isText = schema.type === "string";
  const [text, setText] = useState(value === undefined ? "" : isText ? `${value}` : JSON.stringify(value));
  const placeholder = schema.default === undefined ? "" : `Default: ${JSON.stringify(schema.default)}`;
  const options = Array.isArray(schema.enum) ? schema.enum : schema.type === "boolean" ? [true, false] : undefined;
  if (options) {
    return (
      <select
        {...shared}
        value={options.findIndex((option) => JSON.stringify(option) === JSON.stringify(value))}
        onChange={(event) => onChange(options[Number(event.currentTarget.value)])}
      >
        <option value={-1}>{placeholder || "Not set"}</option>
        {options.map((option, index) => (
          <option key={index} value={index}>
            {typeof option === "string" ? option : JSON.stringify(option)}
          </option>
        ))}
      </select>
    );
  }
  const onInput = ({ currentTarget: { value: typed } }: { currentTarget: { value: string } }) => {
    setText(typed);
    onChange(typed === "" ? undefined : isText ? typed : parsed(typed));
  };
  const common = { ...shared, value: text, placeholder, onInput };
  if (schema.type === "number" || schema.type === "integer") return <input {...common} inputMode="decimal" />;
  if (schema.writeOnly) return <input {...common} type="password" autocomplete="off" />;
  return <textarea {...common} rows={1} placeholder={placeholder || (isText ? "" : "JSON")} />;
}

function groupFor({ type, properties, prefixItems }: JsonObject) {
  if (type === "object" && properties) return Properties;
  return type === "array" && !prefixItems ? Items : undefined;
}

function Field(props: Props) {
  const { label, path, required, violations } = props;
  const id = useId();
  const schema = plain(props.root, props.schema);
  const Group = path.split("/").length <= MAX_DEPTH ? groupFor(schema) : undefined;
  const own = violations.filter(
    (violation) => violation.path === path || (!Group && violation.path.startsWith(`${path}/`)),
  );
  const heading = (
    <>
      {label}{" "}
      <span class="muted" aria-hidden="true">
        {schema.type ?? ""}
        {required ? "" : " · optional"}
      </span>
    </>
  );
  const notes = (
    <div id={`${id}-notes`}>
      {schema.description && <p class="hint">{`${schema.description}`}</p>}
      {own.map(({ message }) => (
        <p key={message} class="violation">
          {message}
        </p>
      ))}
    </div>
  );
  if (Group)
    return (
      <fieldset>
        <legend>{heading}</legend>
        {notes}
        <Group {...props} schema={schema} />
      </fieldset>
    );
  return (
    <div class="field">
      <label for={id}>{heading}</label>
      <Input
        {...props}
        schema={schema}
        shared={{ id, "aria-describedby": `${id}-notes`, "aria-invalid": own.length > 0, "aria-required": required }}
      />
      {notes}
    </div>
  );
}
