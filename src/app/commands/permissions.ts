import { isAbsolute } from 'node:path';
import { type Config, shortPath } from '../../config/config.ts';
import { maskInText } from '../../config/secrets.ts';
import { countPowers } from '../../config/trust.ts';
import { UsageError } from '../../core/errors.ts';
import { splitList } from '../../core/lists.ts';
import { asPlainText, textPart } from '../../core/text.ts';
import { listHooks } from '../../hooks/list.ts';
import { BEHAVIORS } from '../../permissions/rules.ts';
import type { Command, Invocation } from '../command.ts';
import { attachMentions } from '../input/attachments.ts';

const PERMISSIONS_USAGE =
  'Add a rule with /permissions allow|ask|deny <rule>, such as Bash(npm test *). Take one out with /permissions remove <rule>.';

export const permissionsCommands: Command[] = [
  {
    name: 'permissions',
    aliases: ['allowed-tools'],
    description: 'List, add or remove permission rules',
    argumentHint: '[allow|ask|deny|remove <rule>]',
    instant: true,
    run: (invocation) => (invocation.args ? changeRules(invocation) : listRules(invocation)),
  },
  {
    name: 'plan',
    description: 'Switch to plan mode, which changes nothing',
    argumentHint: '[what to plan]',
    async run({ runtime: { agent }, args, signal, print }) {
      agent.gate.mode = 'plan';
      agent.emit({ type: 'status' });
      if (!args) return print('Plan mode is on: nothing is changed until you approve a plan.');
      const { parts, files } = await attachMentions(agent, args, signal);
      return { files, parts: [...parts, textPart({ section: 'conversation', origin: 'user' }, asPlainText(args))] };
    },
  },
  {
    name: 'add-dir',
    description: 'Add a working folder for this run',
    argumentHint: '<folder>',
    instant: true,
    async run({ runtime: { agent }, args, print }) {
      if (!args) throw new UsageError('Name a folder: /add-dir ../library');
      const directory = args.replace(/^(["'])(.*)\1$/, '$2');
      await agent.gate.remember({ label: directory, directory });
      print(`Working folders: ${agent.gate.directories.join(', ')}`);
    },
  },
  { name: 'hooks', description: 'List the hooks and where each comes from', instant: true, run: showHooks },
];

function listRules({ runtime: { agent, config }, print }: Invocation): void {
  const { mode, directories, rules } = agent.gate;
  const width = Math.min(50, Math.max(...rules.map(({ text }) => text.length)));
  const lines = BEHAVIORS.flatMap((behavior) =>
    rules
      .filter((rule) => rule.behavior === behavior)
      .map(({ text, origin }) => `${behavior.padEnd(5)}  ${text.padEnd(width)}  ${placeOf(config, origin)}`),
  );
  print(
    [
      `Mode: ${mode}`,
      `Working folders: ${directories.join(', ')}`,
      '',
      ...(lines.length > 0 ? new Set(lines) : ['No rules.']),
      ...untrustedNote(config, 'allow rule'),
      '',
      PERMISSIONS_USAGE,
    ].join('\n'),
  );
}

async function changeRules({ runtime: { agent, config }, args, print }: Invocation): Promise<void> {
  const [, action, rest = ''] = /^(?:add\s+)?(\w+)\s+(.+)$/s.exec(args) ?? [];
  const behavior = BEHAVIORS.find((known) => known === action);
  if (behavior) {
    const texts = splitList(rest);
    // `deny git push` would otherwise save rules for tools named git and push.
    const stray = texts.find(
      (text) => !/^([A-Z*]|mcp__)/.test(text) && !agent.toolsFor(agent).some(({ name }) => name === text),
    );
    if (stray) throw new UsageError(`There is no tool named ${stray}. For a command, write Bash(${rest} *).`);
    const file = await agent.gate.saveRules(behavior, texts);
    return print(`Saved in ${placeOf(config, file)}: ${behavior} ${texts.join(', ')}`);
  }
  if (action !== 'remove') throw new UsageError(PERMISSIONS_USAGE);
  const named = agent.gate.rules.filter((rule) => [rule.text, `${rule.behavior} ${rule.text}`].includes(rest));
  if (named.length === 0) throw new UsageError(`There is no rule ${rest}. /permissions lists them.`);
  if (new Set(named.map((rule) => rule.behavior)).size > 1) {
    throw new UsageError(`That rule is in several lists. Name one: /permissions remove ${named[0]?.behavior} ${rest}`);
  }
  for (const rule of named) {
    await agent.gate.removeRule(rule);
    print(`Removed from ${placeOf(config, rule.origin)}: ${rule.behavior} ${rule.text}`);
  }
}

function showHooks({ runtime: { config }, print }: Invocation): void {
  const lines = listHooks(config).flatMap(({ event, matcher, label, origin, off }) => [
    `${event}${matcher && ` (${matcher})`}: ${maskInText(label)}`,
    `  from ${placeOf(config, origin)}${off ? `. Off: ${off}` : ''}`,
  ]);
  print([...(lines.length > 0 ? lines : ['No hooks are in force.']), ...untrustedNote(config, 'hook')].join('\n'));
}

function placeOf(config: Config, origin: string): string {
  return isAbsolute(origin) ? shortPath(config, origin) : origin;
}

function untrustedNote({ untrusted }: Config, kind: string): string[] {
  const powers = untrusted.filter((power) => power.kind === kind);
  return powers.length > 0 ? [`Off until you run \`mini-agent trust\`: ${countPowers(powers)} of this project.`] : [];
}
