import { randomUUID } from 'node:crypto';
import say from '../../../prompts/commands.md';
import { askAside } from '../../agent/aside.ts';
import { requireKey } from '../../config/connection.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { isPrompt } from '../../session/log.ts';
import type { Invocation } from '../command.ts';

export async function recap({ runtime: { agent }, signal, print }: Invocation): Promise<void> {
  if (!agent.log.chain.some(isPrompt)) throw new UsageError('There is nothing to recap yet.');
  requireKey(agent.connection);
  print(await askAside(agent, say('recap'), signal), 'markdown');
}

export async function answerAside({ runtime: { agent }, args, signal, inRepl, print }: Invocation): Promise<void> {
  if (!args) throw new UsageError('Put a question after it, as in: /btw which test was failing?');
  requireKey(agent.connection);
  if (!inRepl) return print(await askAside(agent, args, signal), 'markdown');
  const id = randomUUID();
  const show = (text: string): void => agent.emit({ type: 'aside', id, title: oneLine(args, 70), text });
  show('');
  show(
    await askAside(agent, args, signal, show).catch((error) => (signal.aborted ? 'Interrupted.' : messageOf(error))),
  );
}
