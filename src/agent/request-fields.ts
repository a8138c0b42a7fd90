export const MESSAGE = { type: "string", minLength: 1, maxLength: 200_000 };
export const TOOL_IDS = { type: "array", items: { type: "string" }, maxItems: 20_000 };
