import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { call, scenario } from '../support/scenario.ts';

export const read = (file_path, more = {}) => call('Read', { file_path, ...more });
export const write = (file_path, content) => call('Write', { file_path, content });
export const edit = (file_path, old_string, new_string, more = {}) =>
  call('Edit', { file_path, old_string, new_string, ...more });
export const bash = (command, more = {}) => call('Bash', { command, ...more });

export const UNATTENDED = ['-p', 'go', '--permission-mode', 'bypassPermissions'];

/** A scratch project. `use` has the built command make one reply's calls, and resolves to their results. */
export async function project(files = {}) {
  const box = await scenario([], { files, baselines: Number.POSITIVE_INFINITY });
  return {
    ...box,
    bytes: (name) => readFileSync(box.path(name)),
    async use(calls, args = [], options = {}) {
      box.api.script(calls, 'Done.');
      const { code, stderr } = await box.run([...(options.before ?? []), ...UNATTENDED, ...args], options);
      expect(code, stderr).toBe(stderr.includes('The last step was refused') ? 3 : 0);
      return box.api.requests.at(-1).results;
    },
  };
}

export const texts = (results) => results.map(({ text }) => text);
export const failures = (results) => texts(results.filter(({ is_error }) => is_error));

/** Runs a tool in this process, with only the parts of a context that the test gives. */
export async function runTool(tool, input, context) {
  const usual = { callId: 'call', signal: new AbortController().signal, languageServers: { async check() {} } };
  return (await tool.plan(input, { ...usual, ...context })).run();
}
