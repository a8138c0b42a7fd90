/** The end of a program's output, however much it prints. */
export class Tail {
  #text = "";
  #dropped = 0;

  constructor(private readonly length: number) {}

  add(text: string): void {
    const all = this.#text + text;
    let kept = all.slice(-this.length);
    // A model is shown the text as JSON, in which quotes and control characters take more room.
    while (JSON.stringify(kept).length > this.length + 2) kept = kept.slice(Math.ceil(kept.length / 20));
    this.#text = kept.replace(/^[\udc00-\udfff]/, "");
    this.#dropped += all.length - this.#text.length;
  }

  toString(): string {
    return this.#dropped > 0
      ? `[The first ${this.#dropped} characters are cut. To see them, send the output to a file.]\n${this.#text}`
      : this.#text;
  }
}
