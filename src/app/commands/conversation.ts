import { resolve } from 'node:path';
import { compact } from '../../agent/compact/compact.ts';
import { requireKey } from '../../config/connection.ts';
import { UsageError } from '../../core/errors.ts';
import { isOn } from '../../core/switches.ts';
import { oneLine } from '../../core/text.ts';
import { displayPath, isDirectory, realPath } from '../../host/files.ts';
import { historyOf } from '../../prompt/history.ts';
import { asConversation, checkedName, isPrompt } from '../../session/log.ts';
import { saveExport, toMarkdown } from '../../session/markdown.ts';
import { fork, newConversation } from '../../session/open.ts';
import { type Invocation, pathNamed } from '../command.ts';
import { closeCheckpoints } from './rewind.ts';

export async function clear({ runtime }: Invocation): Promise<void> {
  await runtime.switchTo(newConversation(runtime.config), 'clear');
}

export async function compactNow({
  runtime: { agent, config, meter },
  args,
  signal,
  inRepl,
  print,
}: Invocation): Promise<void> {
  if (isOn(config.childEnv.DISABLE_COMPACT))
    throw new UsageError('DISABLE_COMPACT turns /compact off. Unset it, or set DISABLE_AUTO_COMPACT in its place.');
  if (!historyOf(agent.log.chain).some(({ role }) => role === 'assistant')) {
    throw new UsageError('There is nothing to compact yet.');
  }
  requireKey(agent.connection);
  const objection = meter.objection(agent.tuning.model);
  if (objection) throw new Error(objection);

  try {
    const summary = await compact(agent, { trigger: 'manual', focus: args }, signal);
    // The REPL shows every compaction by itself.
    if (!inRepl) print(summary, 'markdown');
  } finally {
    meter.store(agent.log);
  }
}

export async function branch({ runtime, args, print }: Invocation): Promise<void> {
  const { agent, config, meter } = runtime;
  const { id, path, chain } = agent.log;
  if (!chain.some(isPrompt)) throw new UsageError('There is nothing to branch from yet.');
  if (!path) throw new UsageError('This conversation is not stored, so there would be no original to go back to.');
  const name = args && checkedName(args);
  await closeCheckpoints(agent);
  meter.store(agent.log);
  const { log } = fork(config, { id, path });
  if (name) log.rename(name);
  log.store();
  await runtime.switchTo(log, 'fork');
  print(`This is now a copy, with the same files. /resume ${id.slice(0, 8)} goes back to the original.`);
}

export async function changeFolder(invocation: Invocation): Promise<void> {
  const { runtime, args, print } = invocation;
  const { agent, config } = runtime;
  if (!args) throw new UsageError(`Name a folder, as in: /cd ../library. This is ${config.cwd}.`);
  const folder = realPath(pathNamed(invocation));
  if (!isDirectory(folder)) throw new UsageError(`${folder} is not a folder.`);
  if (folder === config.cwd) {
    agent.workspace.moveShell(folder);
    return print('That is this folder.');
  }
  await closeCheckpoints(agent);
  await runtime.moveTo(folder);
  print(`Now in ${folder}, with its instructions and settings.`);
}

export function rename({ runtime: { agent }, args, print }: Invocation): void {
  const log = asConversation(agent.log);
  if (!args)
    return print(`This conversation ${log.name ? `is named "${log.name}"` : 'has no name'}. /rename <name> sets it.`);
  log.rename(checkedName(args));
  print(`Named this conversation "${log.name}".`);
}

export function exportConversation(invocation: Invocation): void {
  const { runtime, args, print } = invocation;
  const { config, agent } = runtime;
  const { id, name, chain } = asConversation(agent.log);
  const firstPrompt = chain.find(isPrompt);
  if (!firstPrompt) throw new UsageError('There is nothing to export yet.');
  const path = args ? pathNamed(invocation) : resolve(config.cwd, `conversation-${id.slice(0, 8)}.md`);
  saveExport(path, toMarkdown(name ?? oneLine(firstPrompt.typed ?? id), chain));
  print(`Saved this conversation as ${displayPath(config.cwd, path)}.`);
}
