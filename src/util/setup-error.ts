/** Something that the operator has to put right. Its message says what. */
export class SetupError extends Error {}
