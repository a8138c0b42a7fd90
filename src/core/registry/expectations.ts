import type { Json, JsonObject } from "../../util/json.ts";

export interface SkillMock {
  /** Matches only calls whose arguments contain these. */
  args?: JsonObject;
  result?: Json;
  /** A string is the message of a `SKILL_ERROR`. */
  error?: string | { code: string; message: string };
}

export interface HttpMock {
  method?: string;
  /** The whole URL, or its path. `*` stands for anything. The query counts only if it is given. */
  url: string;
  /** Matches only requests whose body contains this. */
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
  /** The database's error message. */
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
