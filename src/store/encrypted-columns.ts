import type { Tables } from "./tables.ts";

export type EncryptedColumn = {
  [Table in keyof Tables]: {
    table: Table;
    column: keyof Tables[Table] & string;
    /** The primary key. Its values, joined with "/", are the context that a value is encrypted with. */
    key: (keyof Tables[Table] & string)[];
    /** In SQL, the rows in which a plain value has yet to be encrypted. */
    isDue?: string;
  };
}[keyof Tables];

const IS_MARKED = "is_encrypted = 1";
const IS_OF_MARKED_JOB = `job_id in (select id from skills_jobs where ${IS_MARKED})`;
const IS_OF_MARKED_THREAD = `thread_id in (select id from skills_threads where ${IS_MARKED})`;
/** Nothing says which calls of those formats had `writeOnly` values. A signal's key has no request. */
const IS_BEFORE_FORMAT_4 = "claims is null and request != ''";

/** Every column that may hold an encrypted value. One that is missing here would be left behind when keys are rotated. */
export const ENCRYPTED_COLUMNS: EncryptedColumn[] = [
  { table: "skills_jobs", column: "input", key: ["id"], isDue: IS_MARKED },
  { table: "skills_jobs", column: "request", key: ["id"], isDue: IS_MARKED },
  { table: "skills_jobs", column: "approval_facts", key: ["id"], isDue: IS_MARKED },
  { table: "skills_jobs", column: "question", key: ["id"], isDue: IS_MARKED },
  { table: "skills_jobs", column: "result", key: ["id"], isDue: IS_MARKED },
  { table: "skills_steps", column: "input", key: ["job_id", "position"], isDue: IS_OF_MARKED_JOB },
  { table: "skills_keys", column: "request", key: ["id"], isDue: IS_BEFORE_FORMAT_4 },
  { table: "skills_keys", column: "outcome", key: ["id"], isDue: IS_BEFORE_FORMAT_4 },
  { table: "skills_threads", column: "title", key: ["id"], isDue: IS_MARKED },
  { table: "skills_messages", column: "entry", key: ["thread_id", "position"], isDue: IS_OF_MARKED_THREAD },
  { table: "skills_thread_values", column: "json", key: ["thread_id", "name"], isDue: IS_OF_MARKED_THREAD },
  { table: "skills_results", column: "json", key: ["id"] },
  { table: "skills_saved", column: "code", key: ["id"] },
  { table: "skills_accounts", column: "secret", key: ["id"] },
  { table: "skills_authorizations", column: "secret", key: ["id"] },
];

export const contextOf = ({ key }: EncryptedColumn, row: Record<string, unknown>): string =>
  key.map((name) => row[name]).join("/");
