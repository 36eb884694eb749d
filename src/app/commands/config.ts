import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Config, loadConfig, shortPath } from '../../config/config.ts';
import { readSettings } from '../../config/layers.ts';
import { describeTrust, trustQuestion } from '../../config/trust.ts';
import { UsageError } from '../../core/errors.ts';
import type { Skipped } from '../../core/section.ts';
import { clip, counted } from '../../core/text.ts';
import { VERSION } from '../../core/version.ts';
import { surveyRepository } from '../../permissions/shell/repository.ts';
import type { Command, Invocation } from '../command.ts';
import { connectionRows, describeAgent, describeConfig, table, trustSummary } from '../config-report.ts';
import { findProblems } from '../doctor.ts';

const RESTART = 'It holds from the next start; `mini-agent --continue` comes back to this conversation.';

export const configCommands: Command[] = [
  {
    name: 'config',
    aliases: ['settings'],
    description: 'Show each setting and its origin, or edit your own',
    argumentHint: '[edit]',
    run: showOrEditConfig,
  },
  { name: 'status', description: 'Show the version, endpoint, model and conversation', instant: true, run: showStatus },
  {
    name: 'skills',
    description: 'List the skills and command files',
    argumentHint: '[word]',
    instant: true,
    run: showSkills,
  },
  { name: 'agents', description: 'List the agent types', instant: true, run: showAgents },
  { name: 'trust', description: 'Review what this project may run or allow', run: reviewTrust },
  {
    name: 'doctor',
    description: 'Look for problems in the set-up',
    instant: true,
    run({ runtime, print }) {
      const problems = findProblems(runtime).map((problem) => `- ${problem}`);
      print(problems.join('\n') || 'No problem found in the programs, state folder, settings, skills or servers.');
    },
  },
];

async function showOrEditConfig({ runtime, args, print, signal }: Invocation): Promise<void> {
  const { config, agent } = runtime;
  if (!args) return print(`${describeConfig(config)}\n\n${describeAgent(runtime)}`);
  const path = join(config.stateDir, 'settings.json');
  if (args !== 'edit' || config.options.audience !== 'repl') {
    throw new UsageError(`Use /config to see the settings. /config edit, in the REPL, opens ${path}.`);
  }
  mkdirSync(config.stateDir, { recursive: true, mode: 0o700 });
  if (!existsSync(path)) writeFileSync(path, '{\n}\n', { mode: 0o600 });
  await agent.ask?.({ kind: 'edit', path }, signal);
  readSettings(path);
  print(`${shortPath(config, path)} is valid. ${RESTART}`);
}

function showStatus({ runtime: { config, agent, catalog, mcp }, print }: Invocation): void {
  const { model, effort } = agent.tuning;
  const servers = mcp?.status().map(({ name, status }) => `${name} (${status})`);
  const rows = [
    ['folder', config.cwd],
    ['conversation', agent.log.id],
    ['log', agent.log.path ? shortPath(config, agent.log.path) : 'not stored'],
    ['model', effort ? `${model.id}, ${effort} effort` : model.id],
    ['mode', agent.gate.mode],
    ...connectionRows(config).map(([name = '', value, source]) => [name, source ? `${value} (${source})` : `${value}`]),
    ['settings', config.layers.map(({ origin }) => shortPath(config, origin)).join(', ') || 'none'],
    ['trust', trustSummary(config)],
    ['loaded', `${counted(catalog.skills().length, 'skill')}, ${counted(catalog.agentTypes().length, 'agent type')}`],
    ['MCP servers', servers?.join(', ') || 'none'],
  ];
  print(table(`mini-agent ${VERSION} on Node ${process.versions.node}`, rows));
}

function showSkills({ runtime: { config, catalog }, args, print }: Invocation): void {
  const wanted = args.toLowerCase();
  const entries = catalog
    .skills()
    .filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(wanted))
    .map((skill) => {
      const notes = [
        shortPath(config, skill.origin),
        !skill.modelInvocable && 'only you can start it',
        !skill.userInvocable && 'only the model can start it',
        skill.untrusted && 'its shell lines and allowed-tools need /trust',
      ];
      return entry(`/${skill.name} ${skill.argumentHint ?? ''}`, skill.description, notes);
    });
  const none = args ? `No skill mentions "${args}".` : 'No skills yet. Add one as .claude/skills/<name>/SKILL.md.';
  print([entries.join('\n') || none, ...skippedTable(config, config.discovery.skills().skipped)].join('\n\n'));
}

function showAgents({ runtime: { config, catalog }, print }: Invocation): void {
  const entries = catalog
    .agentTypes()
    .map(({ name, description, origin, tools, model, permissionMode }) =>
      entry(name, description, [
        shortPath(config, origin),
        tools && `tools: ${tools.join(', ') || 'none'}`,
        model && `model: ${model}`,
        permissionMode && `mode: ${permissionMode}`,
      ]),
    );
  print([entries.join('\n'), ...skippedTable(config, config.discovery.agentTypes().skipped)].join('\n\n'));
}

function entry(title: string, description: string, notes: (string | false | undefined)[]): string {
  return `${title.trim()}  (${notes.filter(Boolean).join('; ')})\n  ${clip(description, 160)}`;
}

function skippedTable(config: Config, skipped: Skipped[]): string[] {
  const rows = skipped.map(({ path, reason }) => [shortPath(config, path), reason]);
  return rows.length > 0 ? [table('Skipped', rows)] : [];
}

async function reviewTrust({ runtime: { config, agent }, print, signal }: Invocation): Promise<void> {
  const fresh = loadConfig(config.options);
  const { trust } = fresh;
  await surveyRepository(fresh);
  // This run may have met more, such as an import in a deeper folder.
  for (const power of config.untrusted) trust.allows(power);
  if (trust.withheld.length === 0) return print(describeTrust(fresh));
  if (config.options.audience !== 'repl') throw new UsageError('Outside the REPL, run `mini-agent trust`.');
  const answer = await agent.ask?.(trustQuestion(config, trust.withheld), signal);
  if (answer?.[0] !== 'yes') return;
  await trust.save(trust.withheld);
  print(`Trusted. ${RESTART}`);
}
