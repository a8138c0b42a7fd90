const [OPEN, CLOSE] = ["<think>", "</think>"];

/** Drops the `<think>` block with which a reply begins, where its server has left that in the text. */
export class ThinkingFilter {
  #state: "start" | "thinking" | "after" | "answer" = "start";
  #held = "";

  /** As much of the answer as is certain after one more piece. */
  push(piece: string): string {
    this.#held += piece;
    if (this.#state === "start") {
      const start = this.#held.trimStart();
      if (start.startsWith(OPEN)) this.#state = "thinking";
      else if (!OPEN.startsWith(start)) this.#state = "answer";
    }
    if (this.#state === "thinking") {
      const end = this.#held.indexOf(CLOSE);
      this.#held = this.#held.slice(end < 0 ? -CLOSE.length : end + CLOSE.length);
      if (end >= 0) this.#state = "after";
    }
    if (this.#state === "after") {
      this.#held = this.#held.trimStart();
      if (this.#held) this.#state = "answer";
    }
    return this.#state === "answer" ? this.end() : "";
  }

  /** What is still held, at the end of the reply. */
  end(): string {
    const text = this.#state === "thinking" ? "" : this.#held;
    this.#held = "";
    return text;
  }
}

export function withoutThinking(text: string): string {
  const filter = new ThinkingFilter();
  return filter.push(text) + filter.end();
}
