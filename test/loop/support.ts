import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect } from 'vitest';

export const AT_ONCE = { 'retry-after-ms': '1' };

export const PNG = {
  type: 'image',
  source: {
    type: 'base64',
    media_type: 'image/png',
    data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  },
};

/** The newest message of a request, as JSON text. */
export const lastMessage = ({ body }) => JSON.stringify(body.messages.at(-1));

export const blocksIn = ({ body }) => body.messages.flatMap(({ content }) => content);

export function logPath({ home }) {
  const folder = join(home, '.mini-agent/projects');
  return join(
    folder,
    readdirSync(folder, { recursive: true }).find((name) => name.endsWith('.jsonl')),
  );
}

export const logText = (sandbox) => readFileSync(logPath(sandbox), 'utf8');

/** Holds a conversation with one process over stream-json. `say` resolves to the turn's result. */
export function converse({ start }, args = [], options = {}) {
  const formats = ['--input-format', 'stream-json', '--output-format', 'stream-json', '--include-partial-messages'];
  const child = start(['-p', ...formats, '--verbose', ...args], { ...options, stdin: 'pipe' });
  const lines = [];
  const write = (line) => child.stdin.write(`${JSON.stringify(line)}\n`);
  const results = () => lines.filter(({ type }) => type === 'result');
  createInterface({ input: child.stdout }).on('line', (line) => lines.push(JSON.parse(line)));
  return {
    lines,
    async say(content) {
      const count = results().length;
      write({ type: 'user', message: { role: 'user', content } });
      await expect.poll(() => results().length, { interval: 10 }).toBe(count + 1);
      return results().at(-1);
    },
    async interruptAfter(pattern) {
      await expect.poll(() => JSON.stringify(lines), { interval: 10 }).toMatch(pattern);
      write({ type: 'control_request', request_id: 'stop', request: { subtype: 'interrupt' } });
    },
  };
}
