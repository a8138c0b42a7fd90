import type { Call } from "../core/call/call.ts";
import type { Hook } from "../core/call/hook.ts";
import type { HookList } from "../core/call/hook-list.ts";
import type { Outcome } from "../core/call/waiting.ts";
import type { Family } from "../core/registry/layer.ts";
import type { HookRunParts } from "./hook-run.ts";
import { HookRun } from "./hook-run.ts";
import { loadForCall } from "./load-for-call.ts";
import type { Stage } from "./stage.ts";

/** Runs the hooks that cover a call's skill around the stages after this one. */
export class HookStage implements Stage {
  constructor(
    private readonly hooks: HookList,
    private readonly parts: HookRunParts,
  ) {}

  applies(call: Call): boolean {
    // A hook that has failed a job must not also keep it from being undone. It does cover each undo's own call.
    if (this.hooks.isEmpty || (call.runningJob && call.step?.run?.isUndoing)) return false;
    return this.#covering(call).length > 0;
  }

  async run(call: Call, next: () => Promise<Outcome>): Promise<Outcome> {
    const hooks = this.#covering(call);
    call.hasHooks = true;
    for (const { code } of hooks) code.enter();
    try {
      for (const { code } of hooks) if (!code.loaded) await loadForCall(code, call.skill, this.parts.log);
      return await new HookRun(call, hooks, next, this.parts).run();
    } finally {
      for (const { code } of hooks) code.leave();
    }
  }

  #covering({ name, request }: Call): Hook[] {
    return this.hooks.covering(request.view.lookup(name)?.family as Family);
  }
}
