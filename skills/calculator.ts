import { Parser } from "expr-eval-fork";
import { SkillError } from "skill-dispatcher";
import type { CalculatorArgs, CalculatorResult } from "./types.generated.ts";

// With no way to define a function, an expression's work grows no faster than its length.
const parser = new Parser({
  allowMemberAccess: false,
  operators: { assignment: false, fndef: false, concatenate: false, in: false, random: false },
});
for (const name of ["map", "fold", "filter", "join", "indexOf", "random"]) delete parser.functions[name];
Object.assign(parser.consts, { pi: Math.PI, e: Math.E });

/** Converts the operators and brackets that people and Chinese input methods type to ASCII. */
const inAscii = (expression: string) =>
  expression
    .replace(/[\uff01-\uff5e\u3000]/g, (wide) => wide.normalize("NFKC"))
    .replaceAll("**", "^")
    .replaceAll("×", "*")
    .replaceAll("÷", "/")
    .replaceAll("−", "-");

export function run({ expression }: CalculatorArgs): CalculatorResult {
  let value: unknown;
  try {
    value = parser.evaluate(inAscii(expression));
  } catch (error) {
    throw new SkillError(`Cannot work that out: ${(error as Error).message}. Write it as in "2 * (3 + sqrt(16))".`);
  }
  if (typeof value !== "number" || !Number.isFinite(value)) {
    throw new SkillError(
      "The result is not a finite number. Look for a division by zero, an overflow or a comparison.",
    );
  }
  // Fifteen digits hide binary noise, so that 0.1 + 0.2 is 0.3.
  return { result: Number.isInteger(value) ? value : Number(value.toPrecision(15)) };
}
