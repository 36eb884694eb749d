import { statSync } from 'node:fs';
import { shortPath } from '../../config/places.ts';
import { attempt, UsageError } from '../../core/errors.ts';
import type { ChoiceOption } from '../../core/question.ts';
import { MB, sizeText } from '../../core/size.ts';
import { clip, oneLine } from '../../core/text.ts';
import { ageOf, labelOf, summarize } from '../../session/browse.ts';
import { checkedName, saveName } from '../../session/log.ts';
import { fork, resume } from '../../session/open.ts';
import { outlineOf } from '../../session/outline.ts';
import { findStored, type Stored, storedAnywhere, storedHere } from '../../session/stored.ts';
import type { Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';

/** Of the newest logs. Older ones are listed by their titles alone. */
const MAX_READ_BYTES = 300 * MB;
const SEARCHED_PER_PROMPT = 2000;

export function conversationNames({ config, agent }: Runtime): Offered {
  return storedHere(config).flatMap(({ id, name, modifiedMs }) =>
    name && id !== agent.log.id ? { value: name, description: ageOf(modifiedMs) } : [],
  );
}

export async function resumeConversation(invocation: Invocation): Promise<void> {
  const { runtime, args, print } = invocation;
  const { config, agent } = runtime;
  const stored = args ? findStored(config, args) : await pickConversation(invocation);
  if (!stored) return;
  if (stored.id === agent.log.id) return print('That is this conversation.');
  const stillOpen = runtime.left.find(stored.id);
  if (stillOpen && !config.options.forkSession) return runtime.switchTo(stillOpen.log, 'resume');
  // `--resume --fork-session` with no id comes here, and must leave the original alone.
  const { log, notices } = config.options.forkSession ? fork(config, stored) : await resume(config, stored);
  await runtime.switchTo(log, 'resume');
  for (const text of notices) runtime.agent.notify('warning', text);
}

async function pickConversation(invocation: Invocation, anywhere = false, selected = ''): Promise<Stored | undefined> {
  const { runtime, inRepl, choose } = invocation;
  const { config, agent } = runtime;
  if (!inRepl) throw new UsageError('/resume needs an id or a name here. `mini-agent sessions` lists them.');
  const others = (anywhere ? storedAnywhere(config) : storedHere(config)).filter(({ id }) => id !== agent.log.id);
  if (others.length === 0 && !anywhere) return pickConversation(invocation, true);
  if (others.length === 0) throw new UsageError('No other conversation is stored.');
  const [id, key] = await choose({
    title: `Resume which conversation${anywhere ? ', of any folder' : ''}?`,
    options: optionsFor(others, (cwd) => anywhere && shortPath({ ...config, cwd: config.stateDir }, cwd)),
    selected,
    searchable: true,
    keys: [
      { key: 'ctrl+r', label: 'renames' },
      { key: 'ctrl+a', label: anywhere ? 'here' : 'all' },
    ],
  });
  const chosen = others.find((stored) => stored.id === id);
  if (key === 'ctrl+r' && chosen) await rename(invocation, chosen);
  return key ? pickConversation(invocation, anywhere !== (key === 'ctrl+a'), id) : chosen;
}

async function rename({ choose }: Invocation, { path }: Stored): Promise<void> {
  const [name] = await choose({ title: 'Its new name?', options: [], freeText: true });
  if (name) saveName(path, checkedName(name));
}

function optionsFor(conversations: Stored[], place: (cwd: string) => string | false): ChoiceOption[] {
  let read = 0;
  return conversations.map((stored) => {
    const size = attempt(() => statSync(stored.path).size) ?? 0;
    read += size;
    const outline = read <= MAX_READ_BYTES ? attempt(() => outlineOf(stored.path)) : undefined;
    const { prompts = [], reply = '', branch } = outline ?? {};
    const summary = summarize(stored, prompts);
    const facts = [ageOf(stored.modifiedMs), branch, sizeText(size), summary.cwd && place(summary.cwd)];
    return {
      value: stored.id,
      label: labelOf(summary),
      description: facts.filter(Boolean).join(', '),
      preview: outline && `**You:** ${oneLine(prompts.at(-1) ?? '', 140)}\n\n${clip(reply, 600)}`,
      searchText: [stored.id, ...prompts.map((prompt) => clip(prompt, SEARCHED_PER_PROMPT))].join(' '),
    };
  });
}
