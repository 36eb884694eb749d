import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, text, thinking } from './fake-api.ts';
import { REPOSITORY } from './sandbox.ts';

// The tutorial's project, with one failing test, and scripted replies that fix it. The demo shows the same run.

const FOLDER = join(REPOSITORY, 'examples/stats');

export const PROJECT = Object.fromEntries(
  readdirSync(FOLDER).map((name) => [name, readFileSync(join(FOLDER, name), 'utf8')]),
);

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
