import { join } from 'node:path';
import say from '../../prompts/loop.md';
import { type TextBlock, textOf } from '../core/blocks.ts';
import { succeeds } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import { shortHash } from '../host/hash.ts';
import { writePrivate } from '../host/private-files.ts';
import { estimateTokens } from '../prompt/tokens.ts';
import { noteUnseen } from '../tools/files/known.ts';
import type { Agent } from './agent.ts';
import { sizeOf } from './context-size.ts';
import { type Finished, failure } from './results.ts';

/** What one reply's results may take together, of the room that the baseline leaves. */
const SHARE = 0.6;
/** Of each end of a result that does not fit. */
const END_CHARACTERS = 400;
const SMALL_TOKENS = 500;

function blocksOf({ content }: Finished): Exclude<Finished['content'], string> {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

const tokensOf = (output: Finished): number => blocksOf(output).reduce((sum, block) => sum + estimateTokens(block), 0);

/** Results that overfill the window together would be compacted away before the model saw any of them. */
export function resultLimiter(agent: Agent): (output: Finished) => Finished {
  const room = (): number => (agent.tuning.model.contextWindow - sizeOf(agent.log.chain).fixed) * SHARE;
  let taken = 0;
  return (whole) => {
    const tokens = tokensOf(whole);
    // One with an origin of its own, such as a skill, counts as given from now on.
    const stays = taken === 0 || tokens <= SMALL_TOKENS || whole.trace || taken + tokens <= room();
    const output = stays ? whole : putOff(whole, agent);
    taken += stays ? tokens : tokensOf(output);
    return output;
  };
}

/** A file can be read again. Another call may not be safe to repeat, so its text is saved. */
function putOff(output: Finished, { log, workspace }: Agent): Finished {
  const media = blocksOf(output).filter(({ type }) => type !== 'text');
  if (!output.acted && (output.files ?? media.length > 0)) {
    for (const path of Object.keys(output.files ?? {})) noteUnseen(path, log);
    return { ...failure(say('no-room')), name: output.name, title: output.title, ends: output.ends };
  }
  const text = textOf(blocksOf(output).filter(({ type }) => type === 'text'));
  const path = join(workspace.outputDir, `result-${shortHash(text)}.txt`);
  if (text.length <= 3 * END_CHARACTERS || !succeeds(() => writePrivate(path, text))) return output;
  const ends = [clip(text, END_CHARACTERS), say('no-room-saved', { path }), text.slice(-END_CHARACTERS).toWellFormed()];
  const cut: TextBlock = { type: 'text', text: ends.join('\n') };
  return { ...output, content: media.length > 0 ? [cut, ...media] : cut.text };
}
