import { expect, test } from "vitest";
import { readPage, SETTINGS_SOURCE } from "../support/docs.ts";
import { cli, serveStarter, skill } from "../support/project.ts";

/** An object's property names, including inherited ones. */
function membersOf(value) {
  const names = [];
  for (let object = value; object !== Object.prototype; object = Object.getPrototypeOf(object))
    names.push(...Object.getOwnPropertyNames(object));
  return names
    .filter((name) => name !== "constructor")
    .sort()
    .join(" ");
}

const fieldsOf = (schema, path = "") =>
  Object.entries(
    schema.properties ?? schema.items?.properties ?? schema.additionalProperties?.properties ?? {},
  ).flatMap(([name, field]) => [path + name, ...fieldsOf(field, `${path}${name}.`)]);

// Programs are written against all of this. The snapshot makes a change to it show in review.
test("the public surface matches its snapshot", async () => {
  const { skills, get } = await serveStarter();
  skills.register(
    skill("context", { run: (_, ctx) => [ctx, ctx.jobs, ctx.agent, ctx.llm].map(membersOf).join(" | ") }),
  );
  const help = async (...words) => (await cli([...words, "--help"])).stdout;
  async function commandsUnder(...words) {
    const listed = (await help(...words)).split("Commands:")[1];
    const names = Array.from(listed.matchAll(/^ {2}(?!help)(\w+)/gm), ([, name]) => [...words, name].join(" "));
    return (
      await Promise.all(names.map((name) => (["import", "feedback"].includes(name) ? commandsUnder(name) : name)))
    ).flat();
  }
  const commands = await commandsUnder();
  const manifest = JSON.parse(readPage("registry/skills.schema.json"));
  const { paths } = (await get("/openapi.json")).body;
  const lines = [
    ...(await Promise.all(
      ["index", "testing", "langchain", "ai-sdk"].map(
        async (name) =>
          `${name}: ${Object.keys(await import(`../../dist/${name}.js`))
            .sort()
            .join(" ")}`,
      ),
    )),
    `types: ${Array.from(readPage("src/index.ts").matchAll(/export type \{([^}]+)\}/g), ([, names]) =>
      names.match(/\w+/g),
    )
      .flat()
      .sort()
      .join(" ")}`,
    `dispatcher: ${[skills, skills.jobs, skills.threads, skills.feedback].map(membersOf).join(" | ")}`,
    `scope: ${membersOf(skills.scope())}`,
    `ctx: ${(await skills.call("context")).result}`,
    ...(await Promise.all(
      commands.map(
        async (name) =>
          `command ${name}: ${(await help(...name.split(" "))).match(/(?<=^ {2})--[\w-]+/gm)?.join(" ") ?? "-"}`,
      ),
    )),
    ...Object.entries(paths).flatMap(([path, item]) =>
      Object.keys(item)
        .filter((method) => item[method].tags[0] === "service")
        .map((method) => `route ${method} ${path}`),
    ),
    ...[...fieldsOf(manifest), ...fieldsOf(manifest.definitions.skill, "skill.")].map((field) => `field ${field}`),
    ...[...new Set(SETTINGS_SOURCE.match(/\b(SKILLS|LLM)_[A-Z_]+/g))].sort().map((name) => `setting ${name}`),
  ];
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("public-surface.txt");
});
