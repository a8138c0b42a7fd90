import { copyFileSync, rmSync } from "node:fs";
import { cli } from "../support/project.ts";
import { sqliteDatabase } from "../support/sqlite.ts";
import { strictStateSuite } from "./state-suite.ts";

strictStateSuite((place) => ({
  ...sqliteDatabase(place),
  async backUp() {
    await cli(["state", "backup", "backup.db"], { cwd: place.root });
    return () => {
      for (const ending of ["", "-wal", "-shm"]) rmSync(place.path(`.data/state.db${ending}`), { force: true });
      copyFileSync(place.path("backup.db"), place.path(".data/state.db"));
    };
  },
}));
