// Every part of the value is drawn, and nothing else is sent. A part that its schema cannot show is drawn as JSON.

import { useId, useState } from "preact/hooks";
import { listOf, pointerTo, valueAt } from "../../util/json.ts";
import { language, t } from "../language.ts";
import { RemoveButton } from "../ui/parts.tsx";
import { Control, SendEmpty } from "./controls.tsx";
import type { FieldProps } from "./field-props.ts";
import { type FormObject, type FormValue, isFormObject } from "./form-value.ts";
import { holdsSecret, isSecretSchema } from "./secrets.ts";
import { blankOf, propertiesOf, type Shape, shapesOf } from "./shapes.ts";
import { KIND_NAMES, unionOf } from "./union.tsx";

type GroupProps = FieldProps & { shape: Shape };

/** A recursive schema has no end of empty objects, so the deeper ones are drawn on request. */
const MAX_EMPTY_DEPTH = 3;

function Members({ shape, value, onChange, isItem, emptyDepth = 0, ...props }: GroupProps) {
  const [isOpened, setOpened] = useState(false);
  const object = isFormObject(value) ? value : {};
  const properties = propertiesOf(shape.schema);
  const names = [...new Set([...Object.keys(properties), ...Object.keys(object)])];
  const change = (name: string) => (next: FormValue | undefined) => {
    // Emptying its last field must not fold it away under the cursor.
    if (emptyDepth >= MAX_EMPTY_DEPTH || value !== undefined) setOpened(true);
    const entries = Object.entries({ ...object, [name]: next }).filter(([, item]) => item !== undefined);
    onChange(entries.length > 0 || isItem ? (Object.fromEntries(entries) as FormObject) : undefined);
  };
  if (value === undefined && emptyDepth >= MAX_EMPTY_DEPTH && !isOpened)
    return (
      <button type="button" onClick={() => setOpened(true)}>
        {t("Fill in {name}", { name: props.name })}
      </button>
    );
  return (
    <>
      {names.length === 0 && <p class="muted">{t("There are no fields to fill in.")}</p>}
      {names.map((name) => (
        <Field
          {...props}
          key={name}
          name={name}
          schema={valueAt(properties, [name]) ?? shape.schema.additionalProperties}
          path={pointerTo(props.path, name)}
          isRequired={listOf(shape.schema.required).includes(name)}
          emptyDepth={value === undefined && !isOpened ? emptyDepth + 1 : 0}
          value={Object.hasOwn(object, name) ? object[name] : undefined}
          onChange={change(name)}
        />
      ))}
      {!isItem && Object.keys(object).length === 0 && (
        <SendEmpty
          label="Send it with no fields"
          isOn={value !== undefined}
          onChange={(isOn) => onChange(isOn ? {} : undefined)}
        />
      )}
    </>
  );
}

function Items({ shape, value, onChange, name, isItem, ...props }: GroupProps) {
  const items = Array.isArray(value) ? value : [];
  const shapes = shapesOf(props.root, shape.schema.items);
  const blankAt = (index: number) =>
    blankOf(shapes[props.picks.at(`${props.path}/${index}`)?.index ?? 0] ?? (shapes[0] as Shape));
  function remove(index: number) {
    props.picks.removeItem(props.path, index);
    onChange(items.length > 1 || isItem ? items.toSpliced(index, 1) : undefined);
  }
  return (
    <>
      {items.map((item, index) => (
        <div class="item" key={`${items.length} ${index}`}>
          <Field
            {...props}
            isItem
            isRequired
            name={`${name} ${index + 1}`}
            schema={shape.schema.items}
            path={`${props.path}/${index}`}
            value={item}
            onChange={(next) => onChange(items.with(index, next === undefined ? blankAt(index) : next))}
          />
          <RemoveButton name={`${name} ${index + 1}`} onClick={() => remove(index)} />
        </div>
      ))}
      <div class="row">
        <button type="button" onClick={() => onChange([...items, blankAt(items.length)])}>
          {t("Add to {name}", { name })}
        </button>
        {!isItem && items.length === 0 && (
          <SendEmpty
            label="Send an empty list"
            isOn={value !== undefined}
            onChange={(isOn) => onChange(isOn ? [] : undefined)}
          />
        )}
      </div>
    </>
  );
}

/** A violation has no code, so in Chinese its English words follow what can be told from the form. */
function violationText(message: string, isMissing: boolean): string {
  if (language.value === "en") return message;
  return isMissing ? t("Fill this in.") : t("This is not accepted: {cause}", { cause: message });
}

export function Field(props: FieldProps) {
  const { root, schema, name, path, value, isRequired, violations } = props;
  const id = useId();
  const { shape, menu } = unionOf(props);
  const Group = shape && { object: Members, list: Items }[shape.kind as string];
  const isSecret = props.isSecret || (shape?.kind === "json" ? holdsSecret : isSecretSchema)(root, schema);
  const own = violations.filter(
    (violation) => violation.path === path || (!Group && violation.path.startsWith(`${path}/`)),
  );
  const kindName = shape && !menu && shape.kind !== "choice" && t(KIND_NAMES[shape.kind]);
  const heading = (
    <>
      {name}{" "}
      <span class="muted" aria-hidden="true">
        {[kindName, !isRequired && t("optional")].filter(Boolean).join(" · ")}
      </span>
    </>
  );
  const description = shape?.schema.description ?? valueAt(schema, ["description"]);
  const notes = (
    <div id={`${id}-notes`}>
      {typeof description === "string" && <p class="hint">{description}</p>}
      {own.map(({ message }) => (
        <p key={message} class="violation">
          {violationText(message, value === undefined)}
        </p>
      ))}
    </div>
  );
  if (!shape || Group) {
    const group = (
      <>
        {menu}
        {Group && <Group {...props} shape={shape} isSecret={isSecret} />}
      </>
    );
    if (path === "") return group;
    return (
      <fieldset>
        <legend>{heading}</legend>
        {notes}
        {group}
      </fieldset>
    );
  }
  const attributes = {
    id,
    "aria-describedby": `${id}-notes`,
    "aria-invalid": own.length > 0,
    "aria-required": isRequired,
  };
  return (
    <div class="field">
      <div class="row spread">
        <label for={id}>{heading}</label>
        {menu}
      </div>
      <Control {...props} shape={shape} isSecret={isSecret} attributes={attributes} />
      {notes}
    </div>
  );
}
