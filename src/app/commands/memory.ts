import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sharedMemoryDir, shortPath } from '../../config/places.ts';
import { codeOf, UsageError } from '../../core/errors.ts';
import { clip, counted, oneLine } from '../../core/text.ts';
import { isInside, realPath } from '../../host/files.ts';
import { type Memory, readMemories, splitByBudget } from '../../prompt/memories.ts';
import type { Invocation } from '../command.ts';
import { loadedSources } from '../inspect.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';

const nameOf = ({ origin }: Memory): string => basename(origin).replace(/\.md$/i, '');

function memoriesOf({ config, agent }: Runtime): Memory[] {
  return readMemories(config, agent.view(false)).items;
}

export function memoryActions(runtime: Runtime): Offered {
  const memories = memoriesOf(runtime);
  return ['edit', 'forget'].flatMap((action) =>
    memories.map((memory) => ({ value: `${action} ${nameOf(memory)}`, description: memory.description })),
  );
}

export function remember({ runtime, args, print }: Invocation): void {
  const { config } = runtime;
  const fact = args.replace(/^--shared(?:\s+|$)/, '').trim();
  const shared = fact !== args;
  if (!fact) throw new UsageError('Say what to remember, as in: /remember the staging database is read-only');
  if (!config.memory[shared ? 'shared' : 'personal']) {
    throw new UsageError('Memory is off in this run. See autoMemoryEnabled, --setting-sources and --bare.');
  }
  const folder = shared ? sharedMemoryDir(config) : config.memoryDir;
  if (shared && (!isInside(config.projectRoot, realPath(folder)) || isInside(config.claudeDir, folder))) {
    throw new UsageError(`${folder} is not the project's own folder. Leave out --shared.`);
  }
  const words = fact.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['memory'];
  const stem = words.slice(0, 6).join('-').slice(0, 50).toWellFormed();
  const description = JSON.stringify(oneLine(fact, 150));
  const rest = `description: ${description}\ntype: ${shared ? 'project' : 'user'}\n---\n\n${fact}\n`;
  mkdirSync(folder, { recursive: true, mode: shared ? 0o777 : 0o700 });
  const path = createMemory(folder, stem, rest, shared ? 0o666 : 0o600);
  const { listed } = splitByBudget(memoriesOf(runtime), runtime.agent.tuning.model.contextWindow);
  const older = counted(listed.length, 'older memory', 'older memories');
  const crowding = listed.length ? `\nThe model no longer gets the full text of ${older}. /memory lists them.` : '';
  print(`Remembered in ${shortPath(config, path)}${crowding}`);
}

/** Under the first name that is free. Only creating the file tells, since another run may want the same. */
function createMemory(folder: string, stem: string, rest: string, mode: number): string {
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    const path = join(folder, `${name}.md`);
    try {
      writeFileSync(path, `---\nname: ${name}\n${rest}`, { flag: 'wx', mode });
      return path;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}

export async function manageMemory(invocation: Invocation): Promise<void> {
  const { runtime, args, inRepl, print } = invocation;
  const { config, agent } = runtime;
  const memories = memoriesOf(runtime);
  const [, action, name = ''] = /^(edit|forget)(?:\s+(.+))?$/.exec(args) ?? [];
  if (args && !action) throw new UsageError('Use /memory, /memory edit [name] or /memory forget <name>.');
  const instructions = (await loadedSources(agent)).flatMap(({ section, origin }) =>
    section === 'instructions' && !origin.endsWith('.json') && origin.startsWith('/') ? origin : [],
  );
  if (!action) return print(overview(runtime, instructions, memories));
  if (action === 'forget') {
    const { origin, text } = named(memories, name);
    rmSync(origin);
    return print(`Deleted ${shortPath(config, origin)}, which said:\n${text}`);
  }
  if (!inRepl) throw new UsageError('/memory edit needs the REPL. /memory lists the files.');
  const path = name ? named(memories, name).origin : await pickFile(invocation, instructions, memories);
  if (!path) return;
  mkdirSync(dirname(path), { recursive: true });
  await runtime.ask?.({ kind: 'edit', path }, invocation.signal);
}

/** By its name, or by the end of its path where two share a name. */
function named(memories: readonly Memory[], name: string): Memory {
  const matches = memories.filter(({ origin }) => [name, `${name}.md`].some((end) => `/${origin}`.endsWith(`/${end}`)));
  if (matches.length === 1 && matches[0]) return matches[0];
  if (matches.length === 0) throw new UsageError(`No memory is named "${name}". /memory lists them.`);
  const paths = matches.map(({ shownPath }) => shownPath).join(' or ');
  throw new UsageError(`More than one memory is named "${name}". Use ${paths}.`);
}

async function pickFile(
  { runtime: { config }, choose }: Invocation,
  instructions: string[],
  memories: Memory[],
): Promise<string | undefined> {
  const files = new Set([...instructions, join(config.projectRoot, 'CLAUDE.md')]);
  const options = [
    ...[...files].map((value) => ({ value, label: shortPath(config, value) })),
    ...memories.map((memory) => ({ value: memory.origin, label: nameOf(memory), description: memory.description })),
  ];
  return (await choose({ title: 'Edit which file?', options, searchable: true }))[0];
}

function overview({ config, agent }: Runtime, instructions: string[], memories: Memory[]): string {
  const listed = new Set(splitByBudget(memories, agent.tuning.model.contextWindow).listed);
  const line = (memory: Memory): string =>
    clip(`${listed.has(memory) ? '*' : ' '} ${nameOf(memory)}: ${memory.description}`, 76);
  const group = (title: string, lines: string[]): string => [title, ...(lines.length ? lines : ['  none'])].join('\n');
  const files = instructions.map((path) => `  ${shortPath(config, path)}`);
  const ofKind = (shared: boolean): string[] => memories.filter((memory) => memory.shared === shared).map(line);
  return [
    group('Instructions', files),
    group(`Personal memory, in ${shortPath(config, config.memoryDir)}`, ofKind(false)),
    group(`Shared memory, in ${shortPath(config, sharedMemoryDir(config))}`, ofKind(true)),
    ...(listed.size > 0 ? ['* is past the budget, so the model reads its text only on demand.'] : []),
    '/remember <fact> adds one, /memory forget <name> deletes one, and /memory edit opens any of these in your editor.',
  ].join('\n\n');
}
