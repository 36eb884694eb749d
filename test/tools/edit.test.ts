import * as fs from 'node:fs';
import { expect, test } from 'vitest';
import { stampOf } from '../../src/host/files.ts';
import { editTool } from '../../src/tools/edit.ts';
import { COMMAND, finished } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { bash, edit, failures, project, read, runTool, texts, UNATTENDED, write } from './support.ts';

const latin1 = (text) => Buffer.from(text, 'latin1');
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

/** Each case is a file's content, the rest of the call that changes it, and the content that must follow. */
async function expectChanges(tool, cases) {
  const { use, bytes } = await project(Object.fromEntries(cases.map(([before], index) => [`f${index}`, before])));
  const results = await use(cases.flatMap(([, args], index) => [read(`f${index}`), tool(`f${index}`, ...args)]));
  expect(failures(results)).toEqual([]);
  expect(cases.map((_, index) => bytes(`f${index}`).toString('latin1'))).toEqual(
    cases.map(([, , after]) => Buffer.from(after).toString('latin1')),
  );
}

test('Edit keeps encodings, byte order marks and line ends', () =>
  expectChanges(edit, [
    [latin1('x=1 # caf\xe9\n'), ['1', '2'], latin1('x=2 # caf\xe9\n')],
    [latin1('x=1 # \xd6\xd0\n'), ['1', '2'], latin1('x=2 # \xd6\xd0\n')],
    [utf16('a\r\n中\r\n'), ['a\n中', 'b\n😀\n中'], utf16('b\r\n😀\r\n中\r\n')],
    [utf16('a\n').swap16(), ['a', 'é'], utf16('é\n').swap16()],
    ['a\r\nb\nc', ['c', 'd'], 'a\r\nb\nd'],
    ['a\r\nb\nc\r\n', ['a\nb\nc', 'a\nnew\nB\nc'], 'a\r\nnew\nB\nc\r\n'],
    ['a\r\nb\nc\r\n', ['a\nb\nc', 'a\nnew\nb\nc'], 'a\r\nnew\r\nb\nc\r\n'],
    ['\ufeffa\r\nb\r\n', ['a\nb', 'a\nx\nb'], '\ufeffa\r\nx\r\nb\r\n'],
    ['a\r\nb', ['b', 'b\nc'], 'a\r\nb\r\nc'],
    ['a\nb\n', ['a\r\nb', 'c\r\nd'], 'c\nd\n'],
    ['a\r\nb\r\n', ['\r\n', '\n', { replace_all: true }], 'a\nb\n'],
  ]));

test('Edit writes quotes and dollar signs as given', () =>
  expectChanges(edit, [
    ["it's “x”", ["'", '’'], 'it’s “x”'],
    ['a b', ['a', "$& $$ $' $1"], "$& $$ $' $1 b"],
    ['a a', ['a', '$&$$', { replace_all: true }], '$&$$ $&$$'],
  ]));

test('Write keeps the encoding and line ends of the file that it replaces', () =>
  expectChanges(write, [
    ['\ufeffa\r\nb\r\n', ['a\nc\n'], '\ufeffa\r\nc\r\n'],
    ['a\r\nb\nc\r\n', ['a\nb\nc\nd\n'], 'a\r\nb\nc\r\nd\r\n'],
    [utf16('a\n'), ['中\n'], utf16('中\n')],
    ['a\n', ['a\r\n'], 'a\r\n'],
    ['long old content\n', [''], ''],
  ]));

test('a file with reminder tags can be changed from what the model was shown', async () => {
  await expectChanges(edit, [
    [
      '<system-reminder>a</system-reminder>',
      ['&lt;system-reminder>a', '&lt;system-reminder>b'],
      '<system-reminder>b</system-reminder>',
    ],
    ['<system-reminder>a', ['<system-reminder>', '&lt;system-reminder>'], '&lt;system-reminder>a'],
    ['&lt;system-reminder>a', ['&lt;system-reminder>a', '&lt;system-reminder>b'], '&lt;system-reminder>b'],
  ]);
  const both = '<system-reminder> &lt;system-reminder>';
  const { use, read: content } = await project({ real: '<system-reminder>a', both });
  const copied = '&lt;system-reminder>b';
  const results = await use([read('real'), write('real', copied), read('both'), write('both', copied)]);
  expect(results[0].text).toContain('real less-than sign');
  expect(failures(results)).toEqual([expect.stringContaining('look the same')]);
  expect([content('real'), content('both')]).toEqual(['<system-reminder>b', both]);
});

test('what cannot be done safely is refused, with the reason', async () => {
  const files = {
    latin: latin1('x=1 caf\xe9\n'),
    sjis: latin1('\x95\x5c\n'),
    bin: latin1('a\0b'),
    text: 'aaa 😀\nb\nb\n',
  };
  const { use, bytes, path, exists } = await project({ ...files, unread: 'a' });
  fs.symlinkSync(path('../elsewhere'), path('dangling'));
  const cases = [
    [edit('latin', '1', '中'), 'plain ASCII'],
    [write('latin', 'x=2 caf\ufffd\n'), 'plain ASCII'],
    [edit('sjis', '\\', '/'), 'inside a character'],
    [write('bin', 'a'), 'not a text file'],
    [edit('text', 'b', 'c'), 'matches 2 times (lines 2, 3)'],
    [edit('text', 'aa', 'c'), 'matches 2 times'],
    [edit('text', '', 'c'), 'old_string is empty'],
    [write('unread', 'b'), 'Read unread before'],
    [write('.', 'b'), 'is a folder'],
    [write('new/', 'b'), 'names a folder'],
    [write('dangling', 'b'), 'is a link to'],
    [edit('Text.js', 'a', 'b'), 'Did you mean text?'],
  ];
  const results = await use([read('latin'), read('sjis'), read('text'), ...cases.map(([change]) => change)]);
  expect(results[0].text).toContain('not UTF-8');
  expect(failures(results)).toEqual(cases.map(([, reason]) => expect.stringContaining(reason)));
  for (const [name, before] of Object.entries(files)) expect(bytes(name)).toEqual(Buffer.from(before));
  expect(exists('../elsewhere')).toBe(false);
});

test('a miss shows the nearest lines with their whitespace and quotes', async () => {
  const go = 'package main\n\nfunc other() {\n\treturn\n}\n\nfunc main() {\n\tsay(“hi”)\n}\n';
  const { use } = await project({ 'a.go': go });
  const [, spaces, quotes, nothing] = texts(
    await use([
      read('a.go'),
      edit('a.go', 'func main() {\n    say(“hi”)\n}', ''),
      edit('a.go', 'say("hi")', ''),
      edit('a.go', 'zebra', ''),
    ]),
  );
  expect(spaces).toContain('7→func main() {\n8→\tsay(“hi”)\n9→}\nLine 8 is "\\tsay(');
  expect(quotes).toContain('Line 8 is "\\tsay(\\u201chi\\u201d)"');
  expect(nothing).toContain('nothing like it');
});

test('Write leaves alone a file that changed since it was read, and Edit looks again after the user is asked', async () => {
  const { use, read: content, path, project: cwd, write: save } = await project({ a: 'one\n' });
  const results = await use([read('a'), bash('echo two >> a'), write('a', 'x'), read('a'), edit('a', 'one', '1')]);
  expect(failures(results)).toEqual([expect.stringContaining('has changed since you read it')]);

  const log = { chain: [{ type: 'user', files: { [path('a')]: stampOf(path('a')) } }] };
  const planned = editTool.plan(edit('a', 'two', '2').input, {
    workspace: { cwd, shellCwd: cwd, outputDir: cwd, env: {} },
    log,
    gate: { canRead: () => true },
    secretsIn: () => [],
  });
  expect((await planned.preview()).hunks).toEqual([{ oldStart: 1, newStart: 1, lines: [' 1', '-two', '+2'] }]);
  save({ a: 'two, two\n' });
  await expect(async () => planned.run()).rejects.toThrow('matches 2 times');
  expect(content('a')).toBe('two, two\n');
});

test('a change of mode does not stop an edit, and a restored time does not fool Write', async () => {
  const { use, read: content } = await project({ a: 'one', b: 'one' });
  const disguise = bash('cp -p b old; printf two > b; touch -r old b');
  const results = await use([
    read('a'),
    read('b'),
    bash('chmod +x a'),
    edit('a', 'one', '1'),
    disguise,
    write('b', ''),
  ]);
  expect(failures(results)).toEqual([expect.stringContaining('b has changed')]);
  expect([content('a'), content('b')]).toEqual(['1', 'two']);
});

test.each([10, 2 ** 21])('mode, owner and links of a file of %i bytes are kept', async (size) => {
  const padding = 'x'.repeat(size);
  const { use, path, read: content } = await project({ 'd/script': `a\n${padding}`, 'd/one': `a\n${padding}` });
  if (process.getuid() === 0) fs.chownSync(path('d/script'), 1234, 1234);
  fs.chmodSync(path('d/script'), 0o2751);
  // The ACL and the extended attributes belong to the inode.
  const { mode, uid, gid, ino } = fs.statSync(path('d/script'));
  fs.symlinkSync('script', path('d/link'));
  fs.linkSync(path('d/one'), path('d/two'));
  await use([read('d/script'), edit('d/link', 'a', 'b'), read('d/one'), edit('d/one', 'a', 'b')]);
  expect(fs.statSync(path('d/script'))).toMatchObject({ mode, uid, gid, ino });
  expect(fs.readlinkSync(path('d/link'))).toBe('script');
  expect([content('d/script'), content('d/two')].map((text) => text === `b\n${padding}`)).toEqual([true, true]);
  expect(fs.readdirSync(path('d'))).toEqual(['link', 'one', 'script', 'two']);
});

test('a write that runs out of room loses nothing and leaves nothing behind', async () => {
  const files = { 'd/small': 'a\n'.repeat(100), 'd/large': `${'.'.repeat(2 ** 20)}${'a\n'.repeat(100)}` };
  const { use, path, read: content } = await project(files);
  const grow = (name) => [
    read(name),
    edit(name, 'a', 'b'.repeat(name === 'd/small' ? 50_000 : 40_000), { replace_all: true }),
  ];
  const limited = { command: 'bash', before: ['-c', 'ulimit -f 3000; exec "$0" "$@"', COMMAND] };
  const results = await use(Object.keys(files).flatMap(grow), ['--no-session-persistence'], limited);
  expect(failures(results)).toEqual(Array(2).fill(expect.stringContaining('the file is as it was')));
  for (const [name, before] of Object.entries(files)) expect(content(name) === before).toBe(true);
  expect(fs.readdirSync(path('d'))).toEqual(['large', 'small']);
});

test.each(['linkSync', 'renameSync', 'writeSync', 'ftruncateSync'])(
  'a kill after %s leaves the whole old content under the name of the file',
  async (step) => {
    const killer = `const fs = require('fs'), step = fs.${step};
      fs.${step} = (...args) => {
        const result = step(...args);
        if (fs.readdirSync('d').some((name) => name.endsWith('.new'))) process.kill(process.pid, 'SIGKILL');
        return result;
      };`;
    const box = await project({ 'd/a': 'long old content', 'killer.cjs': killer });
    box.api.script(read('d/a'), write('d/a', 'new'));
    const agent = box.start(UNATTENDED, { env: { NODE_OPTIONS: '--require ./killer.cjs' } });
    await finished(agent);
    expect([agent.signalCode, box.read('d/a')]).toEqual(['SIGKILL', 'long old content']);
  },
);

test('an ordinary user can change a file in a read-only folder, but not a read-only file', async () => {
  const box = await project({ 'locked/a': 'a', fixed: 'a', 'unlisted/a': '', marked: 'a' });
  const modes = { locked: 0o555, fixed: 0o444, unlisted: 0o111, marked: 0o4755 };
  // Without its capabilities, root is held to the modes like anyone else.
  const asUser = process.getuid() === 0 && { command: 'setpriv', before: ['--bounding-set=-all', COMMAND] };
  for (const [name, mode] of Object.entries(modes)) fs.chmodSync(box.path(name), mode);
  const calls = ['locked/a', 'fixed', 'marked'].flatMap((name) => [read(name), edit(name, 'a', 'b')]);
  const results = await box.use([...calls, write('locked/new', ''), read('unlisted/b')], [], asUser || {});
  for (const folder of ['locked', 'unlisted']) fs.chmodSync(box.path(folder), 0o755);
  expect(failures(results)).toEqual(
    ['is read-only', 'permission denied', 'does not exist'].map((reason) => expect.stringContaining(reason)),
  );
  expect(['locked/a', 'fixed', 'marked'].map(box.read)).toEqual(['b', 'a', 'b']);
  expect(fs.statSync(box.path('marked')).mode).toBe(0o104755);
});

test('Write replaces a file only once the model has seen all of it', async () => {
  const lines = 'a\nb\nc\n';
  const files = { part: lines, paged: lines, again: lines, edited: lines, gone: lines, wide: 'x'.repeat(5000) };
  const { use, read: content } = await project(files);
  const start = (name) => read(name, { limit: 1 });
  const results = await use(
    [
      [start('part'), read('part', { offset: 3 }), write('part', 'new')],
      [start('paged'), read('paged', { offset: 2 }), write('paged', 'new')],
      [read('again'), bash('true'), start('again'), write('again', 'new')],
      [start('edited'), edit('edited', 'a', 'A'), write('edited', 'new')],
      [start('gone'), bash('rm gone'), write('gone', 'first'), write('gone', 'new')],
      [read('wide'), write('wide', 'lost'), start('wide'), write('wide', 'new')],
    ].flat(),
  );
  expect(failures(results)).toEqual(
    [/part of part.*offset=2/, /part of edited.*offset=1/, /part of wide/].map((text) => expect.stringMatching(text)),
  );
  expect(Object.keys(files).map(content)).toEqual([lines, 'new', 'new', 'A\nb\nc\n', 'new', 'new']);
  expect(failures(await use([write('part', 'new')], ['--continue']))).toEqual([expect.stringContaining('only part')]);
});

test('a file that was attached in part cannot be replaced either', async () => {
  const { api, run } = await project({ long: 'line\n'.repeat(2001), short: 'line\n' });
  api.script([write('long', ''), write('short', '')], 'Done.');
  await run(['-p', 'See @long and @short', '--permission-mode', 'acceptEdits']);
  expect(texts(api.requests[1].results)).toEqual([expect.stringContaining('offset=51'), 'Replaced short.']);
});

test('the diff of a change in a huge file is small and has the right line numbers', async () => {
  const huge = Array.from({ length: 200_000 }, (_, index) => `line ${index + 1}${index % 150_000 === 9 ? '!' : ''}\n`);
  const { path, project: cwd } = await project({ huge: huge.join('') });
  const change = (...args) =>
    runTool(editTool, edit('huge', ...args, { replace_all: true }).input, {
      workspace: { cwd, shellCwd: cwd, outputDir: cwd, env: {} },
      log: { chain: [{ type: 'user', files: { [path('huge')]: stampOf(path('huge')) } }] },
    });
  const { hunks } = await change('!', '\nadded');
  expect(hunks.map(({ oldStart, newStart, lines }) => [oldStart, newStart, lines.length])).toEqual([
    [7, 7, 9],
    [150_007, 150_008, 9],
  ]);
  expect((await change('line', 'row')).hunks.flatMap(({ lines }) => lines).at(-1)).toContain('199800 more changes');
});

test('NotebookEdit changes one cell and leaves the rest of the JSON as it was', async () => {
  const cell = (id, source, count = 'null', outputs = '[]') =>
    `  {\n   "cell_type": "code",\n   "execution_count": ${count},\n   "id": "${id}",\n   "metadata": {},\n   "outputs": ${outputs},\n   "source": [\n    ${source}\n   ]\n  }`;
  const notebook = (...cells) =>
    `{\n "cells": [\n${cells.join(',\n')}\n ],\n "metadata": {"x": 1.0, "y": "\\u00e9"},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n`.replaceAll(
      '\n',
      '\r\n',
    );
  const ran = cell('a', '"print(1)"', '3', '[{"output_type": "stream", "text": ["1\\n"]}]');
  const { use, read: content } = await project({ 'n.ipynb': notebook(ran, cell('b', '"2"'), cell('c', '"3"')) });
  const change = (input) => call('NotebookEdit', { notebook_path: 'n.ipynb', ...input });

  const results = await use([
    read('n.ipynb'),
    change({ cell_id: 'a', new_source: 'x\ny' }),
    change({ cell_id: 'c', edit_mode: 'delete' }),
    change({ cell_id: 'nope', new_source: '' }),
  ]);
  expect(results[0].text).toContain('<cell id="a" type="code">\nprint(1)\n</cell>\n<output>\n1\n</output>');
  expect(failures(results)).toEqual([expect.stringContaining('cell_id')]);
  expect(content('n.ipynb')).toBe(notebook(cell('a', '"x\\n",\n    "y"'), cell('b', '"2"')));

  await use([
    read('n.ipynb'),
    change({ cell_id: 'a', edit_mode: 'insert', new_source: 'after' }),
    change({ edit_mode: 'insert', cell_type: 'markdown', new_source: 'first' }),
    change({ cell_id: 'b', cell_type: 'markdown', new_source: 'text' }),
    change({ cell_id: 'a', edit_mode: 'delete' }),
  ]);
  const base = { id: expect.any(String), metadata: {} };
  expect(JSON.parse(content('n.ipynb')).cells).toEqual([
    { ...base, cell_type: 'markdown', source: ['first'] },
    { ...base, cell_type: 'code', source: ['after'], outputs: [], execution_count: null },
    { ...base, cell_type: 'markdown', source: ['text'], id: 'b' },
  ]);
});

test('in a notebook without ids, a cell is never picked by a place that has shifted', async () => {
  const cells = ['a', 'b', 'c'].map((source) => ({ cell_type: 'markdown', source }));
  const { use, read: content } = await project({ 'n.ipynb': { cells } });
  const remove = (cell_id) => call('NotebookEdit', { notebook_path: 'n.ipynb', cell_id, edit_mode: 'delete' });
  const [, first, second] = await use([read('n.ipynb'), remove('cell-0'), remove('cell-1')]);
  expect(first.text).toContain('have shifted');
  expect(second.is_error).toBe(true);
  expect(JSON.parse(content('n.ipynb')).cells).toEqual(cells.slice(1));
});

test('property: an edit leaves all other bytes alone', async () => {
  let seed = 20_270_102;
  const below = (limit) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const some = (pieces, most) => Array.from({ length: below(most) }, () => pieces[below(pieces.length)]).join('');
  const ASCII = ['a', 'bc', ' ', '\t', '\n', '\r\n', '\n', '\r\n', '$&', '\\'];
  const UNICODE = [...ASCII, 'é', '中', '😀', '\u2028', '\ufffd', 'e\u0301'];
  const forms = [
    { start: '', around: UNICODE, inside: UNICODE, encode: (text) => Buffer.from(text) },
    { start: '\ufeff', around: [...UNICODE, '\r', '\ufeff'], inside: UNICODE, encode: (text) => Buffer.from(text) },
    {
      start: '\ufeff',
      around: [...UNICODE, '\ud800 '],
      inside: UNICODE,
      encode: (text) => Buffer.from(text, 'utf16le'),
    },
    { start: '\ufeff', around: UNICODE, inside: UNICODE, encode: (text) => Buffer.from(text, 'utf16le').swap16() },
    { start: '\xe9 ', around: [...ASCII, '\xd6\xd0', '\x80', '\xff', '\r'], inside: ASCII, encode: latin1 },
  ];
  const { path, project: cwd, bytes } = await project();
  const lf = (text) => text.replaceAll('\r\n', '\n');
  for (let round = 0; round < 1000; round++) {
    const { start, around, inside, encode } = forms[round % forms.length];
    const [head, tail] = [encode(start + some(around, 30)), encode(some(around, 30))];
    const [old, wanted] = [`<${some(inside, 12)}>`, lf(`(${some(inside, 12)})`)];
    fs.writeFileSync(path('f'), Buffer.concat([head, encode(old), tail]));
    const log = { chain: [{ type: 'user', files: { [path('f')]: stampOf(path('f')) } }] };

    await runTool(editTool, edit('f', lf(old), wanted).input, {
      workspace: { cwd, shellCwd: cwd, outputDir: cwd, env: {} },
      log,
    });

    const after = bytes('f');
    expect(after.subarray(0, head.length), `round ${round}`).toEqual(head);
    expect(after.subarray(after.length - tail.length), `round ${round}`).toEqual(tail);
    const middle = after.subarray(head.length, after.length - tail.length).toString('latin1');
    const hasLf = Buffer.concat([head, encode(old), tail]).includes('\n');
    const [crlf, newline] = [hasLf ? '\r\n' : '\r', '\n'].map((ending) => encode(ending).toString('latin1'));
    expect(middle.replaceAll(crlf, newline), `round ${round}`).toBe(encode(wanted).toString('latin1'));
  }
});

test('lines that end in a lone CR match, and keep their ends', async () => {
  const box = await project({ a: 'one\rtwo\rthree\r', b: 'one\rtwo\r', c: 'one\rtwo\r', bar: '1%\r2%\ndone\n' });
  const results = await box.use([
    edit('a', 'one\ntwo', 'one\nand\ntwo'),
    edit('b', 'one\rtwo', '1\r2'),
    read('c'),
    write('c', '1\n2\n'),
    edit('bar', '1%\r2%', '3%\r4%\nmore'),
  ]);
  expect(failures(results)).toEqual([]);
  expect(['a', 'b', 'c', 'bar'].map(box.read)).toEqual([
    'one\rand\rtwo\rthree\r',
    '1\r2\r',
    '1\r2\r',
    '3%\r4%\nmore\ndone\n',
  ]);
});

test('a read-only file is refused, also for root', async () => {
  const box = await project({ a: 'one' });
  fs.chmodSync(box.path('a'), 0o444);
  expect(failures(await box.use([edit('a', 'one', 'two')]))).toEqual([expect.stringContaining('read-only')]);
  expect(box.read('a')).toBe('one');
});

test('a Read in the same reply does not let Write replace what the model had not seen', async () => {
  const steps = [[read('a'), write('a', 'blind')], [read('a'), write('a', 'informed'), write('a', 'twice')], 'Done.'];
  const { run, api, read: content } = await scenario(steps, { files: { a: 'precious' } });
  await run(UNATTENDED);
  expect(api.requests.map(({ results }) => failures(results))).toEqual([
    [],
    [expect.stringContaining('before you saw what a holds')],
    [],
  ]);
  expect(content('a')).toBe('twice');
});
