import { shortPath } from '../../config/places.ts';
import { maskInText } from '../../config/secrets.ts';
import { countItems, describeTrust, type Trust, trustQuestion } from '../../config/trust.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { splitList } from '../../core/lists.ts';
import type { RuleEntry } from '../../core/permission.ts';
import { BEHAVIORS } from '../../permissions/rules.ts';
import { trustsRepository } from '../../permissions/shell/repository.ts';
import { type Invocation, unquoted } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';

const PERMISSIONS_USAGE =
  'Add a rule with /permissions allow|ask|deny <rule>, such as Bash(npm test *). Take one out with /permissions remove <rule>.';

export function ruleActions({ agent }: Runtime): Offered {
  return [
    ...BEHAVIORS.map((behavior) => `${behavior} `),
    ...agent.gate.rules.map(({ behavior, text }) => `remove ${behavior} ${text}`),
  ];
}

export async function managePermissions(invocation: Invocation): Promise<void> {
  if (invocation.args) return changeRules(invocation);
  return invocation.inRepl ? browseRules(invocation) : listRules(invocation);
}

export async function addFolder({ runtime: { agent }, args, print }: Invocation): Promise<void> {
  if (!args) throw new UsageError('Name a folder: /add-dir ../library');
  await agent.gate.remember({ directory: unquoted(args) });
  print(`Working folders: ${agent.gate.directories.join(', ')}`);
}

function listRules({ runtime: { agent, config }, print }: Invocation): void {
  const { mode, directories, rules } = agent.gate;
  const width = Math.min(50, Math.max(...rules.map(({ text }) => text.length)));
  const lines = BEHAVIORS.flatMap((behavior) =>
    rules
      .filter((rule) => rule.behavior === behavior)
      .map(({ text, origin }) => `${behavior.padEnd(5)}  ${text.padEnd(width)}  ${shortPath(config, origin)}`),
  );
  print(
    [
      `Mode: ${mode}`,
      `Working folders: ${directories.join(', ')}`,
      '',
      ...(lines.length > 0 ? new Set(lines) : ['No rules.']),
      ...untrustedNote(config.trust, 'allow rule'),
      '',
      PERMISSIONS_USAGE,
    ].join('\n'),
  );
}

async function browseRules(invocation: Invocation): Promise<void> {
  const { runtime, choose } = invocation;
  const { agent, config } = runtime;
  const { mode, directories, rules } = agent.gate;
  const options = [
    ...BEHAVIORS.map((behavior) => ({ value: behavior, label: `Add to ${behavior}…` })),
    ...rules.map(({ behavior, text, origin }, index) => ({
      value: `${index}`,
      label: `${behavior} ${text}`,
      description: shortPath(config, origin),
    })),
  ];
  const body = [
    `Mode: ${mode}. Working folders: ${directories.join(', ')}`,
    ...untrustedNote(config.trust, 'allow rule'),
  ].join('\n\n');
  const [chosen] = await choose({ title: 'Permission rules', body, options, searchable: true });
  if (!chosen) return;
  const rule = rules[Number(chosen)];
  await (rule ? changeRule(invocation, rule) : addRule(invocation, chosen)).catch((error: unknown) =>
    agent.notify('error', messageOf(error)),
  );
  return browseRules(invocation);
}

async function addRule(invocation: Invocation, behavior: string): Promise<void> {
  const title = `A rule to ${behavior}, such as Bash(npm test *) or Read(./.env)`;
  const [text] = await invocation.choose({ title, options: [], freeText: true });
  if (text) await changeRules({ ...invocation, args: `${behavior} ${text}` });
}

async function changeRule(invocation: Invocation, rule: RuleEntry): Promise<void> {
  const { behavior: current, text, origin } = rule;
  // New rules go to that file. From another, a move would also change whom the rule is for.
  const lists = origin.endsWith('/settings.local.json') ? BEHAVIORS : [current];
  const options = [...lists, 'remove'].map((value) => ({ value, label: value }));
  const [chosen = current] = await invocation.choose({ title: text, options, current });
  if (chosen === current) return;
  if (chosen !== 'remove') await changeRules({ ...invocation, args: `${chosen} ${text}` });
  await removeRule(invocation, rule);
}

async function removeRule({ runtime: { agent, config }, print }: Invocation, rule: RuleEntry): Promise<void> {
  await agent.gate.removeRule(rule);
  print(`Removed from ${shortPath(config, rule.origin)}: ${rule.behavior} ${rule.text}`);
}

async function changeRules(invocation: Invocation): Promise<void> {
  const {
    runtime: { agent, config },
    args,
    print,
  } = invocation;
  const [, action, rest = ''] = /^(?:add\s+)?(\w+)\s+(.+)$/s.exec(args) ?? [];
  const behavior = BEHAVIORS.find((known) => known === action);
  if (behavior) {
    const texts = splitList(rest);
    // `deny git push` would otherwise save rules for tools named git and push.
    const stray = texts.find(
      (text) => !/^([A-Z*]|mcp__)/.test(text) && !agent.tools().some(({ name }) => name === text),
    );
    if (stray) throw new UsageError(`There is no tool named ${stray}. For a command, write Bash(${rest} *).`);
    const file = await agent.gate.saveRules(behavior, texts);
    return print(`Saved in ${shortPath(config, file)}: ${behavior} ${texts.join(', ')}`);
  }
  if (action !== 'remove') throw new UsageError(PERMISSIONS_USAGE);
  const named = agent.gate.rules.filter((rule) => [rule.text, `${rule.behavior} ${rule.text}`].includes(rest));
  if (named.length === 0) throw new UsageError(`There is no rule ${rest}. /permissions lists them.`);
  if (new Set(named.map((rule) => rule.behavior)).size > 1) {
    throw new UsageError(`That rule is in several lists. Name one: /permissions remove ${named[0]?.behavior} ${rest}`);
  }
  for (const rule of named) await removeRule(invocation, rule);
}

export function showHooks({ runtime: { config, setup, agent }, print }: Invocation): void {
  const lines = [...setup.hooks, ...agent.frontmatter.flatMap(setup.hooksIn)].flatMap(
    ({ event, matcher, label, origin, off }) => [
      `${event}${matcher && ` (${matcher})`}: ${maskInText(label)}`,
      `  from ${shortPath(config, origin)}${off ? `. Off: ${off}` : ''}`,
    ],
  );
  print(
    [...(lines.length > 0 ? lines : ['No hooks are in force.']), ...untrustedNote(config.trust, 'hook')].join('\n'),
  );
}

export async function reviewTrust({ runtime, inRepl, choose, print }: Invocation): Promise<void> {
  const { config } = runtime;
  const { trust } = config;
  // These ask `trust` about what is there now.
  await trustsRepository(config);
  config.catalog.skipped();
  if (trust.withheld.length === 0) return print(describeTrust(config, trust));
  if (!inRepl) throw new UsageError('Outside the REPL, run `mini-agent trust`.');
  const [answer] = await choose(trustQuestion(config, trust.withheld));
  if (answer !== 'yes') return;
  await runtime.changeSettings(() => trust.save());
  print('Trusted.');
}

function untrustedNote({ withheld }: Trust, kind: string): string[] {
  const items = withheld.filter((item) => item.kind === kind);
  return items.length > 0 ? [`Off until you run \`mini-agent trust\`: ${countItems(items)} of this project.`] : [];
}
