import { object, project, serve, skill } from "../support/project.ts";
import { visit } from "./browser.ts";

/** The form of a skill that answers with its arguments. `sent` has the text of each request. */
export async function formOf(properties, more = {}, options = {}) {
  const echo = (parameters) => skill("echo", { entry: "a.mjs", parameters, ...more });
  const other = skill("other", { entry: "a.mjs" });
  const source =
    "export const run = async (args) => { await new Promise((done) => setTimeout(done, args.wait)); return args; }";
  const served = await serve(project([echo(object(properties)), other], { "a.mjs": source }));
  const tab = await visit(served, "#/skills/echo", options);
  const sent = [];
  tab.page.on("request", (request) => request.method() === "POST" && sent.push(request.postData()));
  const run = async () => {
    await Promise.all([tab.page.waitForResponse("**/skills/echo"), tab.press("Run")]);
    return sent.at(-1);
  };
  return { ...tab, sent, run, change: (next) => served.save([echo(object(next)), other]) };
}
