export interface OAuthRecord {
  tokenUrl: string;
  clientId?: string;
  clientSecret?: string;
  scope?: string;
  /** With these, the password grant is used instead of client credentials. */
  username?: string;
  password?: string;
  /** More fields for the token request, such as an audience. */
  params?: Record<string, string>;
  clientAuth?: "basic" | "body";
}

export interface HttpConnectionRecord {
  baseUrl: string;
  headers?: Record<string, string>;
  query?: Record<string, string>;
  basic?: { username: string; password?: string };
  oauth?: OAuthRecord;
  /** A template over `response`, for all of its skills. */
  errorIf?: string;
}

/** A database or an API that skills share. Its texts may hold {{env.NAME}}. */
export interface ConnectionRecord {
  sql?: string;
  explore?: boolean;
  http?: HttpConnectionRecord;
}

/** What the manifest's reader adds to the record of a skill that names a connection. */
export interface Connected {
  /** `root` is the base of the connection's paths, relative to the skill's own root. */
  connected?: ConnectionRecord & { name: string; root: string };
}
