import { resolve } from 'node:path';
import { expandHome } from '../../config/places.ts';
import { UsageError } from '../../core/errors.ts';
import { displayPath } from '../../host/files.ts';
import { ageOf, labelOf, summarize } from '../../session/browse.ts';
import { asConversation, checkedName, isPrompt, oneLine } from '../../session/log.ts';
import { saveExport, toMarkdown } from '../../session/markdown.ts';
import { fork, newConversation, resume } from '../../session/open.ts';
import { findStored, type Stored, storedHere } from '../../session/stored.ts';
import { type Command, command, type Invocation, instant, unquoted } from '../command.ts';
import { showDiff } from './diff.ts';
import { chooseRewind } from './rewind.ts';

export const conversationCommands: Command[] = [
  command('clear|reset|new', 'Start a new conversation', ({ runtime }) =>
    runtime.switchTo(newConversation(runtime.config), 'clear'),
  ),
  command('resume|continue [id or name]', 'Go on with an earlier conversation', resumeConversation),
  command('rewind|undo', 'Take the conversation, the files or both back to an earlier prompt', chooseRewind),
  { ...command('diff', 'Show what has changed in the files', showDiff), readOnly: true },
  instant('rename <name>', 'Name this conversation', rename),
  instant('export [file]', 'Save this conversation as Markdown', exportConversation),
];

async function resumeConversation(invocation: Invocation): Promise<void> {
  const { runtime, args, print } = invocation;
  const { config, agent } = runtime;
  const stored = args ? findStored(config, args) : await pickConversation(invocation);
  if (!stored) return;
  if (stored.id === agent.log.id) return print('That is this conversation.');
  // `--resume --fork-session` with no id comes here, and must leave the original alone.
  const { log, notices } = config.options.forkSession ? fork(config, stored) : await resume(config, stored);
  await runtime.switchTo(log, 'resume');
  for (const text of notices) runtime.agent.notify('warning', text);
}

async function pickConversation({ runtime: { config, agent }, signal }: Invocation): Promise<Stored | undefined> {
  if (!agent.run.ask) throw new UsageError('/resume needs an id or a name here. `mini-agent sessions` lists them.');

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
  const answer = await agent.run.ask(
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

function exportConversation({ runtime: { config, agent }, args, print }: Invocation): void {
  const { id, name, chain } = asConversation(agent.log);
  const firstPrompt = chain.find(isPrompt);
  if (!firstPrompt) throw new UsageError('There is nothing to export yet.');
  const path = resolve(config.cwd, expandHome(config.home, unquoted(args)) || `conversation-${id.slice(0, 8)}.md`);
  saveExport(path, toMarkdown(name ?? oneLine(firstPrompt.typed ?? id), chain));
  print(`Saved this conversation as ${displayPath(config.cwd, path)}.`);
}
