export function run({ tag, pin }, { progress }) {
  progress(1, 2, "一半");
  if (tag === "fail") throw Object.assign(new Error("No stock"), { name: "SkillError" });
  return tag === "hang" ? new Promise(() => {}) : { tag, pinLength: pin?.length, draw: Math.random() };
}
