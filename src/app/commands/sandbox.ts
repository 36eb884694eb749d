import { shortPath } from '../../config/places.ts';
import { UsageError } from '../../core/errors.ts';
import { whyUnsaved } from '../../rewind/gaps.ts';
import { type Invocation, pathNamed } from '../command.ts';
import type { Runtime } from '../runtime.ts';

export async function manageSandbox(invocation: Invocation): Promise<void> {
  const { runtime, args, print } = invocation;
  if (!args) return print(await describeSandbox(runtime));
  const path = /^restore +(.+)$/.exec(args)?.[1];
  if (!path)
    throw new UsageError('Use /sandbox, or /sandbox restore <path> for a file that it has moved away or kept stale.');
  await runtime.sandbox.restore(pathNamed({ ...invocation, args: path }));
  print(`${path} is back.`);
}

/** The probe's outcome, in one line. */
export async function sandboxState({ sandbox, agent: { gate } }: Runtime): Promise<string> {
  const problem = await sandbox.probe();
  if (problem) return `There is no sandbox: ${problem}.`;
  if (gate.confines) return 'The sandbox works, and commands run in it.';
  return 'The sandbox works, but is off in this mode. It holds in auto, and with sandbox.enabled in every mode.';
}

async function describeSandbox(runtime: Runtime): Promise<string> {
  const { agent, config, sandbox, setup } = runtime;
  const settings = setup.permissions.sandbox;
  const confinement = agent.gate.confinement([], []);
  const paths = (list: string[]): string[] => list.map((path) => shortPath(config, path));
  const byRule = (behavior: string): string[] =>
    agent.gate.rules.flatMap(
      (rule) => (rule.behavior === behavior && /^WebFetch\(domain:(.*)\)$/.exec(rule.text)?.[1]) || [],
    );
  const rows = {
    Writable: [...paths(confinement.writable), 'a /tmp and package caches of its own'],
    'Read-only there': [
      ...paths(confinement.readOnly),
      "git's config, hooks and packs",
      'what a rewind could not restore',
    ],
    'Not restorable, at the last command': sandbox.unsaved.map(
      (gap) => `${shortPath(config, gap.path)} (${whyUnsaved(gap)})`,
    ),
    Hidden: paths([...confinement.hidden, ...confinement.denied]),
    'Hidden variables': Object.entries(config.childEnv).flatMap(([name, value]) =>
      confinement.hidesVariable(name, value) ? name : [],
    ),
    Masked: paths(confinement.secretFiles),
    'Allowed hosts': [...new Set([...settings.allowedDomains, ...byRule('allow'), ...sandbox.hosts.allowed])],
    'Denied hosts': [...settings.deniedDomains, ...byRule('deny')],
    'Run outside': settings.excludedCommands ?? [],
  };
  const lines = Object.entries(rows).map(([label, items]) => `- ${label}: ${items.join(', ') || 'none'}`);
  return [await sandboxState(runtime), '', ...lines].join('\n');
}
