import { lookup } from "node:dns/promises";
import ipaddr from "ipaddr.js";
import { SkillError } from "skill-dispatcher";

export type Resolve = (host: string) => Promise<string[]>;

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** An IPv4 address that is written inside an IPv6 one is judged as itself, and the ranges that tunnel to one are refused. */
export function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || parsed.match(GLOBAL_IPV6));
}

function isInRange(address: string, entry: string): boolean {
  const [parsed, range] = [ipaddr.process(address), ipaddr.isValidCIDR(entry) && ipaddr.parseCIDR(entry)];
  return range && range[0].kind() === parsed.kind() && parsed.match(range);
}

/** An entry is a host, a host and its port, or `*.` and a domain. */
function namesHost({ hostname, port, protocol }: URL, entry: string): boolean {
  const names = [hostname, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  const wanted = entry.toLowerCase();
  return names.some((name) => (wanted.startsWith("*.") ? name.endsWith(wanted.slice(1)) : name === wanted));
}

const resolveByDns: Resolve = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

/**
 * The addresses that a request for this URL may go to, so that no second lookup can give others. Undefined for a host that the
 * operator allows by name. Throws if the URL may not be fetched.
 */
export async function addressesFor(url: URL, allowed: string[], resolve = resolveByDns): Promise<string[] | undefined> {
  if (!/^https?:$/.test(url.protocol)) throw new SkillError("Only http and https addresses can be fetched.");
  if (url.username || url.password) throw new SkillError("An address with a user name or password cannot be fetched.");
  if (allowed.some((entry) => namesHost(url, entry))) return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = ipaddr.isValid(host) ? [host] : await resolve(host).catch(() => []);
  const mayBeReached = (address: string) => isPublic(address) || allowed.some((entry) => isInRange(address, entry));
  // The same message for unknown and private hosts, so that it does not reveal which internal names exist.
  if (addresses.length > 0 && addresses.every(mayBeReached)) return addresses;
  throw new SkillError(
    `"${url.hostname}" has no public address, so it cannot be fetched unless the operator allows it.`,
  );
}
