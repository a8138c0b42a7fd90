export const [TEXT, OBJECT, BOOLEAN] = [{ type: "string" }, { type: "object" }, { type: "boolean" }] as const;
export const DATE_TIME = { type: "string", format: "date-time" } as const;
export const integer = (minimum: number, maximum: number) => ({ type: "integer", minimum, maximum }) as const;
export const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
export const arrayOf = (items: object) => ({ type: "array", items });
export const objectOf = (required: Record<string, object>, optional = {}) => ({
  type: "object",
  properties: { ...required, ...optional },
  required: Object.keys(required),
});
export const COUNT = { type: "integer" };
const VIOLATIONS = arrayOf(ref("Violation"));
const ANY_OBJECT = ref("JsonObject");
export const success = (result: object) =>
  objectOf({ ok: { const: true }, skill: TEXT, callId: TEXT, result }, { version: TEXT, repairs: VIOLATIONS });

/** A generator of clients makes a class of each object, so one that appears twice needs a name. */
export const SCHEMAS = {
  JsonObject: { ...OBJECT, additionalProperties: true },
  Violation: objectOf({ path: TEXT, message: TEXT }),
  Success: success({}),
  JobReply: objectOf({ job: ref("Job") }),
  Error: objectOf(
    { code: TEXT, message: TEXT },
    {
      details: VIOLATIONS,
      retryAfterSeconds: { type: "number" },
      account: TEXT,
      url: TEXT,
      token: objectOf({ reason: TEXT }, { claim: TEXT, found: TEXT, wanted: TEXT }),
    },
  ),
  Failure: objectOf({ ok: { const: false }, error: ref("Error") }, { skill: TEXT, callId: TEXT, job: ref("Job") }),
  Result: { oneOf: [ref("Success"), ref("Failure")] },
  Job: objectOf(
    { id: TEXT, skill: TEXT, state: TEXT },
    {
      args: ANY_OBJECT,
      clipped: BOOLEAN,
      result: {},
      error: ref("Error"),
      progress: ANY_OBJECT,
      steps: arrayOf(ref("JobStep")),
      waitsAt: ref("StepWait"),
      account: ref("NeededAccount"),
      mayApprove: BOOLEAN,
      isOutdated: BOOLEAN,
    },
  ),
  PastDecision: objectOf(
    { id: TEXT, approved: BOOLEAN, by: TEXT, at: DATE_TIME, job: ref("Job") },
    { reason: TEXT, asked: ref("StepWait"), clipped: BOOLEAN },
  ),
  JobStep: objectOf(
    { id: TEXT, state: TEXT },
    {
      startedAt: DATE_TIME,
      endedAt: DATE_TIME,
      tries: COUNT,
      items: COUNT,
      decision: ANY_OBJECT,
      skill: TEXT,
      args: {},
      result: {},
      error: ref("Error"),
      clipped: BOOLEAN,
    },
  ),
  StepWait: objectOf({ step: TEXT }, { signal: TEXT, skill: TEXT, args: ANY_OBJECT, show: {} }),
  NeededAccount: objectOf({ name: TEXT }, { url: TEXT }),
  Account: objectOf(
    { name: TEXT, type: TEXT, host: TEXT, shared: BOOLEAN, connected: BOOLEAN },
    { connectedAt: DATE_TIME },
  ),
  File: objectOf({
    fileId: TEXT,
    name: TEXT,
    contentType: TEXT,
    size: { type: "integer", format: "int64" },
    url: TEXT,
  }),
  Skill: objectOf({ name: TEXT, description: TEXT, parameters: ANY_OBJECT }),
};

export const JOB_REPLY = ref("JobReply");
