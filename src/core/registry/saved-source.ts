import type { Caller, Origin } from "../call/origin.ts";
import type { Layer } from "./layer.ts";
import type { View } from "./view.ts";

/** One caller's saved skills. */
export interface OwnSkills {
  /** A scope's view with them on top. It is that same view if there are none, or if the scope lacks the pack. */
  over(view: View): View;
  /** Reads what any process has changed, if this view could show it. Never rejects: what is known goes on serving. */
  catchUp(view: View): Promise<void> | undefined;
}

/** What the rest of the service asks of saved skills, whose code is loaded only with their pack. */
export interface SavedSkillSource {
  of(caller: Caller): OwnSkills;
  /** The view to make a call in, as the database has it now. Undefined where the name cannot be a saved skill's. */
  viewToCall(name: string, request: { view: View; origin: Origin }): Promise<View> | undefined;
  /** For the calls that a handler makes with its caller's rights: `shared`, with the saved skills that `seen` allows. */
  handOn(caller: Caller, seen: View, shared: View, leftOut?: string): View;
  /** The layer that a job names. It may be out of date, in which case it is soon read again. */
  layer(id: string): Layer | undefined;
}
