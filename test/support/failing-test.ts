import { call, text, thinking } from './fake-api.ts';

// A sample project with one failing test, and scripted replies that fix it. The demo shows the same run.

export const PROJECT = {
  'package.json': { name: 'stats', type: 'module', scripts: { test: 'node --test' } },
  'CLAUDE.md': 'Run the tests with `node --test`.\n',
  'median.js': `export function median(values) {
  const sorted = [...values].sort();
  return sorted[Math.floor(sorted.length / 2)];
}
`,
  'median.test.js': `import assert from 'node:assert';
import test from 'node:test';
import { median } from './median.js';

test('orders by value', () => assert.equal(median([10, 9, 2]), 9));
`,
};

export const PROMPT = 'Fix the failing test';

export const REPLIES = [
  [
    thinking('I will find the function under test and read it.'),
    call('Grep', { pattern: 'function median' }),
    call('Read', { file_path: 'median.js' }),
  ],
  [
    thinking('sort() compares as text, so 10 comes before 2.'),
    call('Edit', { file_path: 'median.js', old_string: '.sort();', new_string: '.sort((a, b) => a - b);' }),
  ],
  call('Bash', { command: 'node --test', description: 'Run the tests' }),
  ({ results: [tests] }) =>
    text(
      tests.is_error
        ? 'The test still fails.'
        : 'Fixed `median.js:2`: `sort()` compared the numbers as text. The test passes now.',
    ),
];
