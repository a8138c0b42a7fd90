import { useState } from "preact/hooks";
import type { ChatRequest } from "../../agent/chat.ts";
import type { SkillInfo } from "../../core/types.ts";
import { matching } from "../skills/skills-view.tsx";

const MAX_SHOWN = 60;

interface Props {
  skills: SkillInfo[];
  disabled: boolean;
  isRunning: boolean;
  onSend(request: ChatRequest): void;
  onStop(): void;
}

export function Composer({ skills, disabled, isRunning, onSend, onStop }: Props) {
  const [text, setText] = useState("");
  const [isOpen, setOpen] = useState(false);
  const [filter, setFilter] = useState("");
  /** Undefined means all, skills that are added later too. */
  const [chosen, setChosen] = useState<Set<string>>();
  const names = skills.map(({ name }) => name).filter((name) => chosen?.has(name) ?? true);
  const found = matching(skills, filter);

  function toggle(name: string) {
    const next = new Set(names);
    if (!next.delete(name)) next.add(name);
    setChosen(next);
  }

  function submit(event: Event) {
    event.preventDefault();
    if (!text.trim() || isRunning || disabled) return;
    onSend({ message: text, toolIds: chosen && names });
    setText("");
    setOpen(false);
  }

  // Safari ends the composition before the key's event, which then has only the old key code to show for it.
  const onKeyDown = (event: KeyboardEvent) =>
    event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229 && submit(event);

  return (
    <div class="composer stack">
      {isOpen && (
        <fieldset class="picker" aria-label="Skills for this turn">
          <div class="row">
            <input
              class="grow"
              type="search"
              aria-label="Filter skills"
              placeholder="Filter"
              value={filter}
              onInput={(event) => setFilter(event.currentTarget.value)}
            />
            <button type="button" onClick={() => setChosen(undefined)}>
              Select all
            </button>
            <button type="button" onClick={() => setChosen(new Set())}>
              Clear
            </button>
          </div>
          <div class="row choices">
            {found.slice(0, MAX_SHOWN).map(({ name, description }) => (
              <label key={name} class="chip" title={description}>
                <input type="checkbox" checked={chosen?.has(name) ?? true} onChange={() => toggle(name)} /> {name}
              </label>
            ))}
            {found.length > MAX_SHOWN && (
              <span class="muted">Filter to see the other {(found.length - MAX_SHOWN).toLocaleString()}.</span>
            )}
          </div>
        </fieldset>
      )}
      <textarea
        aria-label="Message"
        placeholder="Ask for something. Shift+Enter starts a new line."
        rows={2}
        disabled={disabled}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => void onKeyDown(event)}
      />
      <div class="row spread">
        <button type="button" class="chip" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Skills: {names.length.toLocaleString()} of {skills.length.toLocaleString()}
        </button>
        {isRunning ? (
          <button type="button" onClick={onStop}>
            Stop
          </button>
        ) : (
          <button type="button" class="primary" disabled={disabled || !text.trim()} onClick={submit}>
            Send
          </button>
        )}
      </div>
    </div>
  );
}
