import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { call, scenario } from '../support/scenario.ts';

/** A scenario that can also ask the inspector. */
export async function project(files = {}, options = {}) {
  const world = await scenario([], { files, ...options });
  async function inspect(args = [], runOptions = {}) {
    const { stdout, stderr, code } = await world.run(['prompt', 'go', '--json', ...args], runOptions);
    expect(code, stderr).toBe(0);
    const { request, blocks } = JSON.parse(stdout);
    const of = (section) => blocks.filter((block) => block.section === section && block.role !== 'tools');
    const textOf = (section) =>
      of(section)
        .map(({ block }) => block.text)
        .join('\n');
    return { request, blocks, stderr, of, textOf, markers: markersIn(JSON.stringify(request)) };
  }
  return {
    ...world,
    inspect,
    link(name, target) {
      mkdirSync(dirname(world.path(name)), { recursive: true });
      symlinkSync(world.path(target), world.path(name));
    },
    commit(subject) {
      world.git('add', '-A');
      world.git('commit', '--allow-empty', '-m', subject);
    },
    /** Runs one turn with a step for each action, and gives what each later request newly tells the model. */
    async turn(actions, args = [], runOptions = {}) {
      const first = world.api.requests.length;
      const idle = call('Glob', { pattern: 'nothing' });
      world.api.script(...actions.map((action) => async () => (await action()) ?? idle), 'Done.');
      const result = await world.run(['-p', 'go', ...args], runOptions);
      expect(result.code, result.stderr).toBe(0);
      const [opening, ...told] = world.api.requests.slice(first).map(remindersIn);
      return { opening, told, stderr: result.stderr };
    },
  };
}

/** Words such as `M_ROOT`, in order, without their prefix. */
export const markersIn = (text) => [...text.matchAll(/M_([A-Z0-9]+)/g)].map((match) => match[1]);

export const nothing = () => {};
export const reading = (path) => () => call('Read', { file_path: path });

function remindersIn({ body }) {
  return body.messages
    .findLast(({ role }) => role === 'user')
    .content.filter(({ text }) => text?.startsWith('<system-reminder>'))
    .map(({ text }) => text.replace(/^<system-reminder>\n|\n<\/system-reminder>$/g, ''))
    .join('\n');
}

export const skill = (description, more = '') => `---\ndescription: ${description}\n${more}---\nThe body, M_BODY.\n`;
export const memory = (description, body) => `---\nname: x\ndescription: ${description}\ntype: project\n---\n${body}\n`;

export async function memoryFolder({ inspect }) {
  return /write (\S+)\/<name>\.md/.exec((await inspect()).textOf('memory'))[1];
}
