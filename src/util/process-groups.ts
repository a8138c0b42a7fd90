import { type ChildProcess, execFile, spawn } from "node:child_process";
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

/** Spawn options that give a child a process group of its own, where the system has those. */
export const IN_OWN_GROUP = { detached: process.platform !== "win32", windowsHide: true };

/** Windows has no groups, and finds what a process started only while that process lives. */
function killTree(child: ChildProcess): boolean {
  if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return false;
  execFile("taskkill", ["/pid", `${child.pid}`, "/t", "/f"], { windowsHide: true }, () => child.kill());
  return true;
}

/** False once nothing is left of the group. */
export function signalGroup(child: ChildProcess, signal: NodeJS.Signals): boolean {
  try {
    return process.platform === "win32" ? killTree(child) : process.kill(-(child.pid as number), signal);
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
