import { signal } from "@preact/signals";
import type { FileInfo } from "../../core/values/file.ts";
import { errorText } from "../error-text.ts";
import { upload } from "../files/transfer.ts";

export interface Attachment {
  name: string;
  stop: AbortController;
  /** Until it has one of these, it is being uploaded. */
  file?: FileInfo;
  failure?: string;
}

/** The files that will go with a conversation's next message. */
export class Attachments {
  readonly all = signal<Attachment[]>([]);

  /** A message must not go without a file that its sender sees beside it. */
  get areReady(): boolean {
    return this.all.value.every(({ file }) => file);
  }

  get files(): FileInfo[] {
    return this.all.value.flatMap(({ file }) => file ?? []);
  }

  async add(chosen: File): Promise<void> {
    const added: Attachment = { name: chosen.name, stop: new AbortController() };
    this.all.value = [...this.all.value, added];
    const outcome = await upload(chosen, added.stop.signal).then(
      (file) => ({ file }),
      (error: Error) => ({ failure: errorText(error) }),
    );
    this.all.value = this.all.value.map((each) => (each === added ? { ...added, ...outcome } : each));
  }

  remove(isUnwanted: (attachment: Attachment) => boolean): void {
    for (const { stop } of this.all.value.filter(isUnwanted)) stop.abort();
    this.all.value = this.all.value.filter((each) => !isUnwanted(each));
  }
}
