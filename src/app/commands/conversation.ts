import { resolve } from 'node:path';
import { expandHome } from '../../config/places.ts';
import { UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { displayPath, isDirectory, realPath } from '../../host/files.ts';
import { asConversation, checkedName, isPrompt } from '../../session/log.ts';
import { saveExport, toMarkdown } from '../../session/markdown.ts';
import { fork, newConversation } from '../../session/open.ts';
import { type Command, command, type Invocation, instant, unquoted } from '../command.ts';
import { offeringPaths } from './complete.ts';
import { showDiff } from './diff.ts';
import { resumeCommand } from './resume.ts';
import { chooseRewind, settleCheckpoints } from './rewind.ts';

export const conversationCommands: Command[] = [
  command('clear|reset|new', 'Start a new conversation', clear),
  resumeCommand,
  command('branch [name]', 'Go on in a copy of this conversation', branch),
  offeringPaths(command('cd <folder>', 'Go on in another folder', changeFolder), 'folders'),
  command('rewind|undo', 'Take the conversation, the files or both back to an earlier prompt', chooseRewind),
  { ...offeringPaths(command('diff [path]', 'Show what has changed in the files', showDiff)), readOnly: true },
  instant('rename <name>', 'Name this conversation', rename),
  offeringPaths(instant('export [file]', 'Save this conversation as Markdown', exportConversation), 'folders'),
];

async function clear({ runtime }: Invocation): Promise<void> {
  await runtime.switchTo(newConversation(runtime.config), 'clear');
}

async function branch({ runtime, args, print }: Invocation): Promise<void> {
  const { agent, config, meter } = runtime;
  const { id, path, chain } = agent.log;
  if (!chain.some(isPrompt)) throw new UsageError('There is nothing to branch from yet.');
  if (!path) throw new UsageError('This conversation is not stored, so there would be no original to go back to.');
  const name = args && checkedName(args);
  await settleCheckpoints(agent);
  meter.store(agent.log);
  const { log } = fork(config, { id, path });
  if (name) log.rename(name);
  log.store();
  await runtime.switchTo(log, 'fork');
  print(`This is now a copy, with the same files. /resume ${id.slice(0, 8)} goes back to the original.`);
}

async function changeFolder({ runtime, args, print }: Invocation): Promise<void> {
  const { agent, config } = runtime;
  if (!args) throw new UsageError(`Name a folder, as in: /cd ../library. This is ${config.cwd}.`);
  const folder = realPath(resolve(config.cwd, expandHome(config.home, unquoted(args))));
  if (!isDirectory(folder)) throw new UsageError(`${folder} is not a folder.`);
  if (folder === config.cwd) {
    agent.workspace.moveShell(folder);
    return print('That is this folder.');
  }
  await settleCheckpoints(agent);
  await runtime.moveTo(folder);
  print(`Now in ${folder}, with its instructions and settings.`);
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
