import { type Places, shortPath } from '../../config/places.ts';
import type { Skipped } from '../../core/section.ts';
import { clip, counted } from '../../core/text.ts';
import { VERSION } from '../../core/version.ts';
import type { Invocation } from '../command.ts';
import { connectionRows, trustSummary } from '../config-report.ts';
import { findProblems } from '../doctor.ts';
import type { Runtime } from '../runtime.ts';
import { table } from '../table.ts';
import type { Offered } from './complete.ts';
import { sandboxState } from './sandbox.ts';

export function showStatus({ runtime: { config, agent, mcp }, print }: Invocation): void {
  const { catalog } = config;
  const { model, effort } = agent.tuning;
  const servers = mcp.status().map(({ name, status }) => `${name} (${status})`);
  const rows = [
    ['folder', config.cwd],
    ['conversation', agent.log.id],
    ['log', agent.log.path ? shortPath(config, agent.log.path) : 'not stored'],
    ['model', effort ? `${model.id}, ${effort} effort` : model.id],
    ['mode', agent.gate.mode],
    ...connectionRows(config, agent.connection).map(([name = '', value, source]) => [
      name,
      source ? `${value} (${source})` : `${value}`,
    ]),
    ['settings', config.layers.map(({ origin }) => shortPath(config, origin)).join(', ') || 'none'],
    ['trust', trustSummary(config)],
    ['loaded', `${counted(catalog.skills().length, 'skill')}, ${counted(catalog.agentTypes().length, 'agent type')}`],
    ['MCP servers', servers.join(', ') || 'none'],
  ];
  print(table(`mini-agent ${VERSION} on Node ${process.versions.node}`, rows));
}

export async function showProblems({ runtime, print }: Invocation): Promise<void> {
  const problems = findProblems(runtime).map((problem) => `- ${problem}`);
  print(problems.join('\n') || 'No problem found in the programs, state folder, settings, skills or servers.');
  print(`${await sandboxState(runtime)} /sandbox shows its policy.`);
}

export function skillNames({ config }: Runtime): Offered {
  return config.catalog.skills().map(({ name }) => name);
}

export function showSkills({ runtime: { config }, args, print }: Invocation): void {
  const wanted = args.toLowerCase();
  const entries = config.catalog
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
  print([entries.join('\n') || none, ...skippedTable(config, config.catalog.skipped('skills'))].join('\n\n'));
}

export function showAgents({ runtime: { config }, print }: Invocation): void {
  const entries = config.catalog
    .agentTypes()
    .map(({ name, description, origin, tools, model, permissionMode }) =>
      entry(name, description, [
        shortPath(config, origin),
        tools && `tools: ${tools.join(', ') || 'none'}`,
        model && `model: ${model}`,
        permissionMode && `mode: ${permissionMode}`,
      ]),
    );
  print([entries.join('\n'), ...skippedTable(config, config.catalog.skipped('agentTypes'))].join('\n\n'));
}

function entry(title: string, description: string, notes: (string | false | undefined)[]): string {
  return `${title.trim()}  (${notes.filter(Boolean).join('; ')})\n  ${clip(description, 160)}`;
}

function skippedTable(config: Places, skipped: Skipped[]): string[] {
  const rows = skipped.map(({ path, reason }) => [shortPath(config, path), reason]);
  return rows.length > 0 ? [table('Skipped', rows)] : [];
}
