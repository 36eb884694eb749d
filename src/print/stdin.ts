import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Block } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import { MB } from '../core/size.ts';
import { decodeText } from '../host/files.ts';
import { writeError } from './streams.ts';

const PATIENCE_MS = 3000;
const MAX_BYTES = 10 * MB;

/** What is piped in, then the prompt; either may be missing. */
export async function gatherInput(prompt: string): Promise<Block[]> {
  const piped = await readPipedInput(prompt !== '');
  return [piped, prompt].filter((text) => text.trim()).map((text) => ({ type: 'text', text }));
}

/** All that is piped in. A socket may be a parent that never writes, so with a prompt it gets 3 s to start. */
async function readPipedInput(hasPrompt: boolean): Promise<string> {
  const stats = fstatSync(0);
  if (isatty(0) || stats.isCharacterDevice()) return '';
  const chunks: Buffer[] = [];
  let size = 0;
  let abandoned = false;
  const timer = setTimeout(() => {
    abandoned = hasPrompt && stats.isSocket() && size === 0;
    writeError(
      `${abandoned ? 'nothing came on stdin in 3 s, so going on without it' : 'waiting for stdin to end'}. Use < /dev/null to skip this wait.`,
    );
    if (abandoned) process.stdin.destroy();
  }, PATIENCE_MS);
  try {
    for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_BYTES)
        throw new UsageError('Piped input is over 10 MB. Save it to a file and name that in the prompt.');
      chunks.push(chunk);
    }
  } catch (error) {
    if (!abandoned) throw error;
  } finally {
    clearTimeout(timer);
  }
  return decodeText(Buffer.concat(chunks));
}
