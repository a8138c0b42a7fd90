import type { Json, JsonObject } from "../../util/json.ts";

export interface SkillMock {
  /** Only for calls whose arguments have this part. */
  args?: JsonObject;
  result?: Json;
  /** A text is the message of a `SKILL_ERROR`. */
  error?: string | { code: string; message: string };
}

export interface HttpMock {
  method?: string;
  /** The whole URL, or its path. `*` stands for anything. The query counts only if it is given. */
  url: string;
  /** Only for requests whose body has this part. */
  requestBody?: Json;
  status?: number;
  headers?: Record<string, string>;
  body?: Json;
}

export interface SqlMock {
  /** Only for queries that hold this text. */
  query?: string;
  /** Only for queries with these bound values, in order. */
  values?: Json[];
  rows?: JsonObject[];
  rowCount?: number;
  /** The database's refusal. */
  error?: string;
}

export interface Mocks {
  skills?: Record<string, SkillMock | SkillMock[]>;
  http?: HttpMock[];
  sql?: SqlMock[];
}

/** The fields that make an example a test. */
export interface Expectations {
  /** A client's name, or any caller. */
  caller?: string | { name?: string; admin?: boolean; claims?: JsonObject };
  /** Runs as if a person had approved it. */
  approved?: boolean;
  /** A part of the result. */
  match?: Json;
  /** A code, or a code and a part of the message. */
  error?: string | { code?: string; message?: string };
  mocks?: Mocks;
}
