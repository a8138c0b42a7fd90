import { SkillError } from "skill-dispatcher";
import type { CurrentTimeArgs, CurrentTimeResult } from "./types.generated.ts";

export function run({ timezone }: CurrentTimeArgs): CurrentTimeResult {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en-US", {
      timeZone: timezone,
      timeZoneName: "longOffset",
      weekday: "long",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
    });
  } catch {
    throw new SkillError(`"${timezone}" is not a time zone. Use an IANA name such as Asia/Shanghai or Europe/Paris.`);
  }
  const now = new Date();
  const part = Object.fromEntries(format.formatToParts(now).map(({ type, value }) => [type, value]));
  const offset = part.timeZoneName?.replace("GMT", "") || "+00:00";
  return {
    iso: `${part.year}-${part.month}-${part.day}T${part.hour}:${part.minute}:${part.second}${offset}`,
    weekday: `${part.weekday}`,
    timezone: format.resolvedOptions().timeZone,
    unix: Math.floor(now.getTime() / 1000),
  };
}
