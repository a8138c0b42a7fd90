import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { Network } from "../net/network.ts";
import type { Settings } from "../settings/settings.ts";
import type { Database } from "../store/tables.ts";
import { isFile } from "../util/sources.ts";
import { openStorage } from "./files.ts";

/** For a move to PostgreSQL: copies the files of the data folder to where replicas reach them. */
export async function copyLocalFiles(source: Database, settings: Settings): Promise<void> {
  const rows = await source.selectFrom("skills_files").select(["id", "size"]).where("state", "=", "ready").execute();
  const pathOf = (id: string) => join(settings.paths.data, "files", id);
  const local = rows.filter(({ id }) => isFile(pathOf(id)));
  if (local.length === 0) return;
  const network = new Network(settings.env);
  try {
    const storage = await openStorage(settings, network);
    await mkdir(settings.filesFolder, { recursive: true, mode: 0o700 });
    for (const { id, size } of local) {
      const target = storage.pathOf(id);
      if (target === undefined) await storage.put(id, pathOf(id), size);
      else if (target !== pathOf(id)) {
        // An earlier try may have left a file there, which is read-only and can only be replaced.
        const draft = `${target}.partial`;
        await rm(draft, { force: true });
        await copyFile(pathOf(id), draft);
        await storage.put(id, draft, size);
      }
    }
  } finally {
    await network.close();
  }
}
