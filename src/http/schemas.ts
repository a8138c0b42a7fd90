export const [TEXT, OBJECT, BOOLEAN] = [{ type: "string" }, { type: "object" }, { type: "boolean" }];
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
export const arrayOf = (items: object) => ({ type: "array", items });
export const objectOf = (required: Record<string, object>, optional = {}) => ({
  type: "object",
  properties: { ...required, ...optional },
  required: Object.keys(required),
});
const VIOLATIONS = arrayOf(objectOf({ path: TEXT, message: TEXT }));
export const success = (result: object) =>
  objectOf({ ok: { const: true }, skill: TEXT, callId: TEXT, result }, { version: TEXT, repairs: VIOLATIONS });

export const SCHEMAS = {
  Error: objectOf({ code: TEXT, message: TEXT }, { details: VIOLATIONS, retryAfterSeconds: { type: "number" } }),
  Failure: objectOf({ ok: { const: false }, error: ref("Error") }, { skill: TEXT, callId: TEXT, job: ref("Job") }),
  Result: { oneOf: [success({}), ref("Failure")] },
  Job: objectOf(
    { id: TEXT, skill: TEXT, state: TEXT },
    { args: OBJECT, clipped: BOOLEAN, result: {}, error: ref("Error"), progress: OBJECT },
  ),
  Skill: objectOf({ name: TEXT, description: TEXT, parameters: OBJECT }),
};

export const A_JOB = objectOf({ job: ref("Job") });
