import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';

const RUN = ['-p', 'go', '--permission-mode', 'acceptEdits'];
const edit = (file_path, old_string, new_string) => call('Edit', { file_path, old_string, new_string });
const write = (file_path, content) => call('Write', { file_path, content });

async function resultsOf(calls, files = {}) {
  const { api, run } = await scenario([calls, 'Done.'], { files });
  expect((await run(RUN)).code).toBe(0);
  return api.requests[1].body.messages
    .flatMap(({ content }) => content)
    .filter(({ type }) => type === 'tool_result')
    .map(({ content }) => content);
}

/** A sound file, the text to replace, a slip, and the line to blame. */
const SLIPS = {
  'a.js': ['const a = 1;\nconst b = f(a, 2);\n', '2)', '2', 2],
  'names.mjs': ["export const a = 1;\nimport { b, c as d } from './b.js';\n", 'b, c', 'b c', 2],
  'source.mjs': ["export { a } from 'a';\nimport b from 'b';\n", "'b';", "'b;", 2],
  'default.mjs': ['export function f() {}\nexport default { a: 1 };\n', '{ a: 1 }', '', 2],
  'a.ts': ['type A = 1;\nlet b: A = 1;\n', ': A', ': ', 2],
  'a.tsx': ['const a = 1;\nconst b = <p>{a}</p>;\n', '</p>', '</b>', 2],
  'a.py': ['def f(a):\n    return g(a)\n', 'f(a):', 'f(a)', 1],
  'indent.py': ['def f(a):\n    b = a\n    return b\n', '    return', '      return', 3],
  'empty.py': ['x = 1\nif x:\n    go()\nstop()\n', '    go()\n', '', 2],
  'a.go': ['package a\n\nfunc f() int {\n\treturn g(1)\n}\n', '(1)', '(1', 4],
  'a.rs': ['fn f() {\n    let a = 1;\n    g(a);\n}\n', '1;', '1', 2],
  'A.java': ['class A {\n  int f() { return 1; }\n}\n', '1;', '1', 2],
  'a.rb': ['def f\n  g(1)\nend\n', '(1)', '(1]', 2],
  'a.php': ['<?php\n$a = f(1);\n', '(1)', '(1', 2],
  'a.sh': ['echo a\nif true; then echo b; fi\n', ' then', '', 2],
  'a.yml': ['a: 1\nb: 2\n', 'b: 2', 'b: c: 2', 2],
  'list.yml': ['a: [1, 2]\nb: 3\n', '2]', '2', 2],
  'quote.yml': ['a: "x"\nb: "y"\n', 'x"', 'x', 2],
  'package.json': ['\ufeff{\r\n  "a": 1\r\n}\r\n', '1', '1,', 3],
};

test('an edit that breaks the syntax says where, and its repair says nothing', async () => {
  const slips = Object.entries(SLIPS);
  const results = await resultsOf(
    slips.flatMap(([name, [, from, to]]) => [edit(name, from, to), write(`sound/${name}`, SLIPS[name][0])]),
    Object.fromEntries(slips.map(([name, [text]]) => [name, text])),
  );
  for (const [index, [name, slip]] of slips.entries()) {
    expect.soft(results[2 * index], name).toContain(`syntax error near line ${slip[3]}`);
    expect.soft(results[2 * index + 1], name).not.toContain('syntax');
  }
});

test('valid files of unusual form raise no alarm', async () => {
  const files = {
    'variance.ts': "export interface A<out T> { a: T }\nexport type * from './b';\nconst c = <number>d;\n",
    'ambient.d.ts': 'export default function (): void;\nexport const a: 1;\n',
    'flow.js': '// @flow\nexport function f(a: ?string): void {}\n',
    'tool.cjs': '#!/usr/bin/env node\nif (a) return;\nconst b = 0644;\n',
    'tsconfig.json': '{ "a": [1,], }',
    'notes.json': '// why\n{ "a": 1, }',
    'rows.json': '{"a":1}\n{"a":2}\n',
    'stack.yaml': 'a: !Ref b\n---\nc: [\n1]\n',
    'chart.yaml': '{{- if .a }}\nb: {{ .c }}: d\n{{- end }}\n',
    'glob.sh': 'ls !(a|b)\n',
    'zsh.sh': '#!/bin/zsh\nfor a (1 2) echo $a\n',
    'inline.py': 'if a: b = 1; c = 2\ndef f():\n# note\n\tx = (1,\n  2)\n\treturn x\n',
  };
  const results = await resultsOf(Object.entries(files).map(([name, text]) => write(name, text)));
  expect(results.filter((result) => result.includes('syntax'))).toEqual([]);
  expect(results).toHaveLength(12);
});

test('recent syntax raises no alarm', async () => {
  const languages = readFileSync(join(REPOSITORY, 'test/fixtures/recent-syntax.txt'), 'utf8').split(/^== /m).slice(1);
  const samples = languages.flatMap((language) => {
    const [extension, ...texts] = language.replace('\n', '--\n').split('--\n');
    return texts.map((text, at) => write(`${at}.${extension}`, text));
  });
  const results = await resultsOf(samples);
  expect(results).toHaveLength(samples.length);
  expect(results.filter((result) => result.includes('syntax'))).toEqual([]);
});

test('an error that was there before is not blamed on the edit', async () => {
  const files = { 'a.go': 'package a\n\nvar a = 1\nvar b = f(2)\n\nfunc g() { x := }\n' };
  const [harmless, harmful] = await resultsOf([edit('a.go', 'a = 1', 'a = 3\n'), edit('a.go', 'f(2)', 'f(2))')], files);
  expect(harmless).not.toContain('syntax');
  expect(harmful.match(/near line \d/g)).toEqual(['near line 5']);
});

test('the grammars outlast an upgrade under a running agent', async () => {
  const { api, run, root } = await scenario();
  const copy = join(root, 'installed');
  for (const part of ['bin', 'dist', 'package.json'])
    cpSync(join(REPOSITORY, part), join(copy, part), { recursive: true });
  api.script(() => {
    for (const name of readdirSync(join(copy, 'dist'))) rmSync(join(copy, 'dist', name), { recursive: true });
    return write('a.py', 'def f(:\n');
  }, 'Done.');
  await run(RUN, { command: join(copy, 'bin/mini-agent') });
  expect(api.requests[1].text).toContain('syntax error near line 1');
});

test('a file too long for a page comes with an outline of the rest', async () => {
  const filler = '\n'.repeat(2500);
  const many = Array.from({ length: 2000 }, (_, index) => `def step${index}():\n    pass\n`).join('');
  const files = {
    'a.ts': `function early() {}${filler}export class Cart {\n  total(tax: number) {\n    const local = 1;\n  }\n}\nconst pay = () => 1;\n`,
    'a.c': `int a;${filler}static int\nmain_loop(void)\n{\n  run(1);\n}\n`,
    'a.md': `# Top${filler}## Limits\n\`\`\`sh\n# a comment\n\`\`\`\n`,
    'many.py': many,
  };
  const reads = Object.keys(files).map((file_path) => call('Read', { file_path }));
  const results = await resultsOf([...reads, call('Read', { file_path: 'a.ts', offset: 2 })], files);
  const [script, c, markdown, python, paged] = results.map((result) => result.split(/\[Outline.*\n/)[1]);
  expect(script).toBe('2501: export class Cart\n2502:   total(tax: number)\n2506: const pay = () => 1;');
  expect(c).toBe('2502: main_loop(void)');
  expect(markdown).toBe('2501: ## Limits');
  expect(results[3]).toMatch(/\d+ of 19\d\d declarations/);
  expect(python.length).toBeLessThan(4200);
  expect(python).toMatch(/39\d\d step19\d\d$/);
  expect(paged).toBeUndefined();
});
