import { canonicalJson, listOf } from "../../util/json.ts";
import { t } from "../language.ts";
import type { FieldProps } from "./field-props.ts";
import { type FormObject, type FormValue, isFormObject, writeValue } from "./form-value.ts";
import { holdsSecret } from "./secrets.ts";
import { bestShapes, blankOf, canShow, propertiesOf, type Shape, shapesOf } from "./shapes.ts";

const AS_JSON: Shape = { kind: "json", schema: {} };

export const KIND_NAMES = {
  text: "Text",
  file: "File",
  number: "Number",
  choice: "Choice",
  null: "Null",
  object: "Object",
  list: "List",
  json: "JSON",
} as const;

function nameOf({ kind, title, tags = {}, schema }: Shape): string {
  if (title) return title;
  if (kind !== "object") return [t(KIND_NAMES[kind]), kind === "text" && schema.format].filter(Boolean).join(" · ");
  const constants = Object.values(tags).map((value) => (typeof value === "string" ? value : writeValue(value)));
  const keys = listOf(schema.required).length > 0 ? listOf(schema.required) : Object.keys(propertiesOf(schema));
  return constants.join(", ") || [...new Set(keys)].slice(0, 4).join(", ") || t("Object");
}

const isEmpty = (value: FormValue | undefined) =>
  value === undefined || (isFormObject(value) && Object.keys(value).length === 0);

/** The fields that mean the same in both branches. One that only shares its name may be of another type, or a secret. */
function sharedFields(value: FormValue | undefined, from: Shape | undefined, to: Shape): FormObject {
  if (!from || !isFormObject(value)) return {};
  const [before, after] = [propertiesOf(from.schema), propertiesOf(to.schema)];
  const isShared = (name: string) => name in after && canonicalJson(before[name]) === canonicalJson(after[name]);
  return Object.fromEntries(Object.entries(value).filter(([name]) => isShared(name)));
}

/** An edit of the schema or of the JSON leaves a pick standing if it still suits, so a typed secret stays masked. */
function pickedShape({ root, picks, path, value }: FieldProps, shapes: Shape[]): Shape | undefined {
  const pick = picks.at(path);
  if (!pick) return undefined;
  const suited =
    value === undefined
      ? shapes
      : isFormObject(value) && pick.kind === "object"
        ? bestShapes(root, shapes, value)
        : shapes.filter((shape) => canShow(shape, value));
  const alike = suited.filter(({ kind, schema }) => kind === pick.kind && holdsSecret(root, schema) === pick.isSecret);
  return alike.find((shape) => shape === shapes[pick.index]) ?? alike[0];
}

/** Undefined while a branch has to be picked before there is anything to draw. */
function shapeToDraw(props: FieldProps, shapes: Shape[]): Shape | undefined {
  const { root, value } = props;
  const picked = pickedShape(props, shapes);
  if (picked) return picked;
  const shape = value === undefined ? shapes[0] : (bestShapes(root, shapes, value)[0] ?? AS_JSON);
  return shape?.kind === "object" && isEmpty(value) && shapes.some(({ tags }) => tags) ? undefined : shape;
}

/** The shape to draw, and a menu of the others. */
export function unionOf(props: FieldProps) {
  const { root, picks, schema, path, name, value, isItem, onChange } = props;
  const shapes = shapesOf(root, schema);
  const shape = shapeToDraw(props, shapes);

  function pick(index: number) {
    const next = shapes[index];
    picks.set(path, next && { index, kind: next.kind, isSecret: holdsSecret(root, next.schema) });
    if (!next) onChange(isItem ? {} : undefined);
    else if (next.kind === "object") onChange({ ...sharedFields(value, shape, next), ...next.tags });
    else onChange(next.kind === "null" || isItem ? blankOf(next) : undefined);
  }

  // A branch may be drawn for its other fields, but it is not chosen until its constants are in the value.
  const isChosen = shape && Object.keys(shape.tags ?? {}).every((tag) => isFormObject(value) && tag in value);
  const menu = shapes.length > 1 && (
    <select
      class="kinds"
      aria-label={t("Kind of {name}", { name })}
      value={isChosen ? shapes.indexOf(shape) : -2}
      onChange={(event) => pick(Number(event.currentTarget.value))}
    >
      {shapes.some(({ tags }) => tags) && <option value={-2}>{t("Not set")}</option>}
      {shape === AS_JSON && <option value={-1}>JSON</option>}
      {shapes.map((each, index) => (
        <option key={index} value={index}>
          {nameOf(each)}
        </option>
      ))}
    </select>
  );
  return { shape, menu };
}
