/** A configuration error. Its message tells the operator how to fix it. */
export class SetupError extends Error {}
