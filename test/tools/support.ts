import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { call, scenario } from '../support/scenario.ts';

export const read = (file_path, more = {}) => call('Read', { file_path, ...more });
export const write = (file_path, content) => call('Write', { file_path, content });
export const edit = (file_path, old_string, new_string, more = {}) =>
  call('Edit', { file_path, old_string, new_string, ...more });
export const bash = (command, more = {}) => call('Bash', { command, ...more });

export const UNATTENDED = ['-p', 'go', '--permission-mode', 'bypassPermissions'];

/** One reply, but that a Write waits to see the Read of its file. */
function repliesOf(calls) {
  const replies = [[]];
  for (const one of [calls].flat()) {
    const isItsRead = ({ name, input }) => name === 'Read' && input.file_path === one.input.file_path;
    if (one.name === 'Write' && replies.at(-1).some(isItsRead)) replies.push([]);
    replies.at(-1).push(one);
  }
  return replies;
}

/** A scratch project. `use` has the built command make these calls, and resolves to their results. */
export async function project(files = {}) {
  const box = await scenario([], { files, baselines: Number.POSITIVE_INFINITY });
  return {
    ...box,
    bytes: (name) => readFileSync(box.path(name)),
    async use(calls, args = [], options = {}) {
      const replies = repliesOf(calls);
      box.api.script(...replies, 'Done.');
      const { code, stderr } = await box.run([...(options.before ?? []), ...UNATTENDED, ...args], options);
      expect(code, stderr).toBe(stderr.includes('The last step was refused') ? 3 : 0);
      return box.api.requests.slice(-replies.length).flatMap(({ results }) => results);
    },
  };
}

export const texts = (results) => results.map(({ text }) => text);
export const failures = (results) => texts(results.filter(({ is_error }) => is_error));

/** Runs a tool in this process, with only the parts of a context that the test gives. */
export async function runTool(tool, input, context) {
  const usual = { callId: 'call', signal: new AbortController().signal, languageServers: { async check() {} } };
  return (await tool.plan(input, { ...usual, secretsIn: () => [], ...context })).run();
}

/** A result in which something was masked. */
export const withMaskNote = (text) =>
  `${text}\n[Each [masked] hides a value from a secret file. Programs and files have the real text.]`;
