import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { once } from "./async.ts";

/** Keeps a list of groups, and kills them when its input ends, which it does however this process ends. */
const GUARDIAN = `groups=" "
while read -r change id; do
  case $change in
    add) groups="$groups$id " ;;
    *) groups="\${groups%% $id *} \${groups#* $id }" ;;
  esac
done
for id in $groups; do kill -s KILL -- "-$id"; done`;

const guarded = new Set<ChildProcess>();

/** False once nothing is left of the group. */
export function signalGroup(child: ChildProcess, signal: NodeJS.Signals): boolean {
  try {
    return process.platform === "win32" ? child.kill(signal) : process.kill(-(child.pid as number), signal);
  } catch {
    return false;
  }
}

/** The guardian's input. Where there is no `/bin/sh`, the groups are killed only at an orderly exit. */
const guardian = once(() => {
  process.on("exit", () => {
    for (const child of guarded) signalGroup(child, "SIGKILL");
  });
  const shell = spawn("/bin/sh", ["-c", GUARDIAN], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  shell.on("error", () => {}).unref();
  // There is no pipe when the system has run out of file handles.
  const input = shell.stdin as Socket | undefined;
  input?.on("error", () => {}).unref();
  return { tell: (line: string) => void input?.write(`${line}\n`) };
});

/** Has a child's process group killed when this process ends, even by SIGKILL. Returns the undo. */
export function guardGroup(child: ChildProcess): () => void {
  if (child.pid === undefined) return () => {};
  guarded.add(child);
  guardian().tell(`add ${child.pid}`);
  return () => {
    if (guarded.delete(child)) guardian().tell(`remove ${child.pid}`);
  };
}
