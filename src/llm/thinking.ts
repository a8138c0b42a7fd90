const [OPEN, CLOSE] = ["<think>", "</think>"];

/** Drops the `<think>` block with which a reply begins, where its server has left that in the text. */
export class ThinkingFilter {
  #state: "start" | "thinking" | "after" | "answer" = "start";
  #buffer = "";

  /** Adds a piece, and returns the text that is now known to be part of the answer. */
  push(piece: string): string {
    this.#buffer += piece;
    if (this.#state === "start") {
      const start = this.#buffer.trimStart();
      if (start.startsWith(OPEN)) this.#state = "thinking";
      else if (!OPEN.startsWith(start)) this.#state = "answer";
    }
    if (this.#state === "thinking") {
      const end = this.#buffer.indexOf(CLOSE);
      this.#buffer = this.#buffer.slice(end < 0 ? -CLOSE.length : end + CLOSE.length);
      if (end >= 0) this.#state = "after";
    }
    if (this.#state === "after") {
      this.#buffer = this.#buffer.trimStart();
      if (this.#buffer) this.#state = "answer";
    }
    return this.#state === "answer" ? this.end() : "";
  }

  /** Flushes the buffered text at the end of the reply. */
  end(): string {
    const text = this.#state === "thinking" ? "" : this.#buffer;
    this.#buffer = "";
    return text;
  }
}

export function withoutThinking(text: string): string {
  const filter = new ThinkingFilter();
  return filter.push(text) + filter.end();
}
