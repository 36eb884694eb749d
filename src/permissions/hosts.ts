import type { Decision } from '../core/permission.ts';
import type { Policy } from './paths.ts';
import { matchesHost } from './patterns.ts';
import { describeRule } from './rules.ts';
import type { SandboxSettings } from './sandbox-settings.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

function split(entry: string): { name: string; port?: number } {
  const [, name = entry, port] = /^\[?(.+?)\]?(?:(?<=\]|^[^:]+):(\d+))?$/.exec(entry.trim()) ?? [];
  return { name, port: port ? Number(port) : undefined };
}

function covers(entry: string, host: string, port: number): boolean {
  const wanted = split(entry);
  return (wanted.port ?? port) === port && matchesHost(wanted.name, host);
}

/** The ports of the host's localhost that commands may reach. */
export function hostPortsIn({ allowedDomains, deniedDomains }: SandboxSettings): number[] {
  const ports = allowedDomains.map(split).flatMap(({ name, port }) => (LOOPBACK.includes(name) && port) || []);
  const isDenied = (port: number): boolean =>
    LOOPBACK.some((name) => deniedDomains.some((entry) => covers(entry, name, port)));
  return [...new Set(ports)].filter((port) => port < 2 ** 16 && !isDenied(port));
}

/** No wildcard opens an address of this machine, and its localhost opens only port by port. */
export function listsAddress(settings: SandboxSettings, address: string, port: number): boolean {
  if (LOOPBACK.includes(address)) return hostPortsIn(settings).includes(port);
  return settings.allowedDomains.some((entry) => !entry.includes('*') && covers(entry, address, port));
}

/** For a connection that a confined command opens. */
export function judgeHost({ rules, sandbox }: Policy, host: string, port: number): Decision {
  const { strictAllowlist, allowManagedDomainsOnly } = sandbox.network ?? {};
  const naming = rules.filter(
    ({ kind, pattern, flaw }) =>
      kind === 'fetch' && !flaw && covers(pattern?.replace(/^domain:/i, '') ?? '', host, port),
  );
  const [denying, asking, allowing] = (['deny', 'ask', 'allow'] as const).map((behavior) =>
    naming.find((rule) => rule.behavior === behavior),
  );
  if (denying) return { behavior: 'deny', reason: describeRule(denying) };
  if (sandbox.deniedDomains.some((entry) => covers(entry, host, port)))
    return { behavior: 'deny', reason: 'sandbox.network.deniedDomains or deny lists it' };
  const isListed =
    sandbox.allowedDomains.some((entry) => covers(entry, host, port)) || listsAddress(sandbox, host, port);
  const isAllowed = isListed || (allowing && !allowManagedDomainsOnly);
  const reason = 'sandbox.network.allowedDomains does not list it';
  if (!isAllowed && (strictAllowlist || allowManagedDomainsOnly)) return { behavior: 'deny', reason };
  if (asking) return { behavior: 'ask', reason: describeRule(asking) };
  if (sandbox.askingDomains.some((entry) => covers(entry, host, port)))
    return { behavior: 'ask', reason: 'sandbox.network.ask lists it' };
  return isAllowed ? { behavior: 'allow', reason: 'it is allowed' } : { behavior: 'ask', reason };
}
