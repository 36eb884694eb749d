import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { finalText } from '../../src/tools/shell/terminal.ts';
import { bash, project, texts } from './support.ts';

const many = (count, make) => Array.from({ length: count }, (_, index) => `${make(index)}\n`).join('');

test.each([
  [`${many(500, (index) => `\r\x1b[32m${index}%\x1b[0m`).replaceAll('\n', '')}\ndone`, '499%\ndone'],
  ['long line\r\x1b[Kshort', 'short'],
  ['a: 1\nb: 1\n\x1b[2A\x1b[2Ka: 2\n\x1b[2Kb: 2\n', 'a: 2\nb: 2\n'],
  ['one\ntwo\nthree\x1b[1F\x1b[Jend', 'one\nend'],
  ['\x1b]8;;https://example.com\x07link\x1b]8;;\x07 -\b\\\b|\x1b(B', 'link |'],
  ['kept\r\nas it is\r\n', 'kept\r\nas it is\r\n'],
])('a terminal shows the last state %#', (output, shown) => expect(finalText(output)).toBe(shown));

/** A passing line, a failure and a summary, each in a tool's own form. */
const STYLES = {
  go: [(at) => `--- PASS: TestError${at} (0.00s)`, '    a_test.go:4: got 1, want 2\n--- FAIL: TestSum (0.00s)', 'FAIL'],
  cargo: [(at) => `test error_${at} ... ok`, "thread 'sum' panicked at a.rs:4:3:\n  left: 1\n right: 2", '9 passed'],
  pytest: [(at) => `a.py::test_error_${at} PASSED`, '>       assert a == 2\nE       assert 1 == 2', '1 failed'],
  jest: [(at) => `  ✓ reports Error: ${at}`, '  ● sum\n\n    Expected: 2\n    Received: 1', 'Tests: 1 failed'],
  gcc: [(at) => `a.c:${at}:2: warning: unused`, 'a.c:4:2: error: undeclared\n    4 | return b;', '1 error generated.'],
  unknown: [(at) => `step ${at} of the job`, 'the widget came out sideways', 'giving up'],
};

test('a long log keeps the failure in its middle and its summary, and a file has the rest', async () => {
  const logs = Object.entries(STYLES).map(([name, [pass, failure, summary]]) => [
    name,
    [many(2500, pass), failure, '\n', many(2500, pass), '\x1b[31m', summary, '\x1b[0m\n'].join(''),
  ]);
  const { use } = await project({ ...Object.fromEntries(logs), run: 'cat "$1"; exit 1' });
  const results = texts(await use(logs.map(([name]) => bash(`sh run ${name}`))));
  for (const [index, [, failure, summary]] of Object.values(STYLES).entries()) {
    const text = results[index];
    expect(text).toContain(`${String(failure)}\n`);
    expect(text).toContain(`${String(summary)}\n[Condensed`);
    expect(text.length).toBeLessThan(summary === 'giving up' ? 30_500 : 2000);
    expect(readFileSync(/ in (\S+\.log)/.exec(text)[1], 'utf8')).toBe(finalText(logs[index][1]));
  }
});

test('a real run with more failures than fit shows the first in full, and counts the rest', async () => {
  const { use } = await project({
    'a.test.cjs': `for (let at = 0; at < 300; at++)
      require('node:test')('case ' + at, () => require('node:assert').strictEqual(at, -1));`,
  });
  const [{ text }] = await use([bash(`${process.execPath} --test --test-reporter=tap a.test.cjs`)]);
  expect(text).toMatch(/not ok 1 - case 0[^]*\n +0 !== -1\n[^]*# fail 300[^]*more lines that tell of failures/);
  expect(text.length).toBeLessThan(10_600);
});

test('what the model asked to see stays whole', async () => {
  const log = `${many(1500, (at) => `✓ case ${at}`)}1500 passed`;
  const data = many(1000, (at) => `row ${at}, error: none`).trimEnd();
  const { use } = await project({ log, data, mac: 'one\rtwo', print: 'cat "$1"' });
  const results = await use(['cat log', 'sh print log | tail -2000', 'cat mac'].map((command) => bash(command)));
  expect(texts(results)).toEqual([log, log, 'one\rtwo']);
  expect(texts(await use([bash('sh print data')]))).toEqual([data]);
});

test('a log that fits loses only a long list of passing tests', async () => {
  const warnings = `${many(200, (at) => `a.c:${at}: warning: unused`)}200 warnings`;
  const passes = `${many(300, (at) => `✓ the case ${at}`)}note: a slow one\n300 passed`;
  const { use } = await project({ warnings, passes, print: 'cat "$1"' });
  expect(texts(await use([bash('sh print warnings'), bash('sh print passes')]))).toEqual([
    warnings,
    expect.stringMatching(/\[… \d+ lines\]\n.*\nnote: a slow one\n300 passed\n\[Condensed/),
  ]);
});

test('an error on one very long line keeps both its ends', async () => {
  const { use } = await project({ fail: `echo 'start${'x'.repeat(50_000)}end'; exit 1` });
  expect(texts(await use([bash('sh fail')]))[0]).toMatch(/^startx{9000,}\n\[.*\]\nx{19000,}end\nExit code 1$/);
});
