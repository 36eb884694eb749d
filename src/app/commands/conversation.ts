import { resolve } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { displayPath } from '../../host/files.ts';
import { asConversation, checkedName, isPrompt, oneLine } from '../../session/log.ts';
import { fork, newConversation, resume } from '../../session/open.ts';
import { findStored, type Stored, storedHere } from '../../session/stored.ts';
import type { Command, Invocation } from '../command.ts';
import { switchConversation } from '../runtime.ts';

export const conversationCommands: Command[] = [
  {
    name: 'clear',
    aliases: ['reset', 'new'],
    description: 'Start a new conversation',
    run: ({ runtime }) => switchConversation(runtime, newConversation(runtime.config), 'clear'),
  },
  {
    name: 'resume',
    aliases: ['continue'],
    description: 'Go on with an earlier conversation',
    argumentHint: '[id or name]',
    run: resumeConversation,
  },
  {
    name: 'rewind',
    aliases: ['undo'],
    description: 'Take the conversation, the files or both back to an earlier prompt',
    run: async (invocation) => (await import('./rewind.ts')).chooseRewind(invocation),
  },
  {
    name: 'diff',
    description: 'Show what has changed in the files',
    run: async (invocation) => (await import('./diff.ts')).showDiff(invocation),
  },
  { name: 'rename', description: 'Name this conversation', argumentHint: '<name>', instant: true, run: rename },
  {
    name: 'export',
    description: 'Save this conversation as Markdown',
    argumentHint: '[file]',
    instant: true,
    run: exportConversation,
  },
];

async function resumeConversation(invocation: Invocation): Promise<void> {
  const { runtime, args, print } = invocation;
  const { config, agent } = runtime;
  const stored = args ? findStored(config, args) : await pickConversation(invocation);
  if (!stored) return;
  if (stored.id === agent.log.id) return print('That is this conversation.');
  // `--resume --fork-session` with no id comes here, and must leave the original alone.
  const { log, notices } = config.options.forkSession ? fork(config, stored) : await resume(config, stored);
  await switchConversation(runtime, log, 'resume');
  for (const text of notices) agent.emit({ type: 'notice', level: 'warning', text });
}

async function pickConversation({ runtime: { config, agent }, signal }: Invocation): Promise<Stored | undefined> {
  if (!agent.ask) throw new UsageError('/resume needs an id or a name here. `mini-agent sessions` lists them.');
  const { ageOf, labelOf, summarize } = await import('../../session/browse.ts');
  const others = storedHere(config).filter(({ id }) => id !== agent.log.id);
  if (others.length === 0)
    throw new UsageError(
      'No other conversation is stored for this folder. `mini-agent sessions --all` lists every folder.',
    );
  const options = others.map((stored) => ({
    value: stored.id,
    label: labelOf(summarize(stored)),
    description: `${ageOf(stored.modifiedMs)}, ${stored.id.slice(0, 8)}`,
  }));
  const answer = await agent.ask(
    { kind: 'choice', title: 'Resume which conversation?', options, searchable: true },
    signal,
  );
  return others.find(({ id }) => id === answer?.[0]);
}

function rename({ runtime: { agent }, args, print }: Invocation): void {
  const log = asConversation(agent.log);
  if (!args)
    return print(`This conversation ${log.name ? `is named "${log.name}"` : 'has no name'}. /rename <name> sets it.`);
  log.rename(checkedName(args));
  print(`Named this conversation "${log.name}".`);
}

async function exportConversation({ runtime: { config, agent }, args, print }: Invocation): Promise<void> {
  const { saveExport, toMarkdown } = await import('../../session/markdown.ts');
  const { id, name, chain } = asConversation(agent.log);
  const firstPrompt = chain.find(isPrompt);
  if (!firstPrompt) throw new UsageError('There is nothing to export yet.');
  const unquoted = args.replace(/^(["'])(.*)\1$/, '$2');
  const path = resolve(
    config.cwd,
    unquoted.replace(/^~(?=\/)/, () => config.home) || `conversation-${id.slice(0, 8)}.md`,
  );
  saveExport(path, toMarkdown(name ?? oneLine(firstPrompt.typed ?? id), chain));
  print(`Saved this conversation as ${displayPath(config.cwd, path)}.`);
}
