import { type ChildProcess, execFile, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { once } from "./async.ts";

/** Tracks process groups and kills them when its stdin closes, which happens however this process ends. */
const WATCHDOG_SCRIPT = `groups=" "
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

/** Windows has no process groups, and can find a process's children only while it is alive. */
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

/** Starts the watchdog on first use. Without `/bin/sh`, the groups are killed only on a normal exit. */
const watchdog = once(() => {
  process.on("exit", () => {
    for (const child of guarded) signalGroup(child, "SIGKILL");
  });
  const shell = spawn("/bin/sh", ["-c", WATCHDOG_SCRIPT], {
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
  watchdog().tell(`add ${child.pid}`);
  return () => {
    if (guarded.delete(child)) watchdog().tell(`remove ${child.pid}`);
  };
}
