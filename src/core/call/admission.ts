/** What let a call in. It is stored with a job, so that the rights of a later day can be held against it. */
export interface Admission {
  /** The caller came by a key. */
  isClient?: boolean;
  /** The caller came by a token of this issuer. */
  issuer?: string;
  /** The scope of a caller that a program named. Any other's is looked up anew. */
  scope?: string;
  /** The manifest's skill that the caller itself asked for, which may have gone on to call others. */
  called?: { layer: string; name: string };
}
