import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { Editor } from '../../src/ui/input/editor.ts';
import { Vim } from '../../src/ui/input/vim.ts';
import { renderHunks, renderPatch } from '../../src/ui/output/diff.ts';
import { MarkdownStream, renderMarkdown } from '../../src/ui/output/markdown.ts';
import { renderCall } from '../../src/ui/output/tool-call.ts';
import { cut, graphemes, widthOf } from '../../src/ui/terminal/cells.ts';
import { style } from '../../src/ui/terminal/style.ts';

const FAMILY = '👨‍👩‍👧';
const keyOf = (name) => (name.startsWith("'") ? { name: 'text', text: name.slice(1) } : { name });

/** `|` marks the caret. */
function edit(start, keys) {
  const editor = new Editor();
  editor.set(start.replace('|', ''));
  editor.moveTo(start.indexOf('|'));
  for (const name of keys.split(' ')) editor.press(keyOf(name));
  return `${editor.text.slice(0, editor.caret)}|${editor.text.slice(editor.caret)}`;
}

test.each([
  [`a${FAMILY}|`, 'backspace', 'a|'],
  ['🇰🇷🇯🇵|', 'left backspace', '|🇯🇵'],
  [`|${'한글'.normalize('NFD')}`, 'delete', `|${'글'.normalize('NFD')}`],
  ['one two/three|', 'ctrl+w', 'one |'],
  ['one two/three|', 'alt+backspace', 'one two/|'],
  ['one two three|', 'ctrl+w ctrl+w ctrl+a ctrl+y', 'two three|one '],
  ['a|b\nc', 'ctrl+k ctrl+k', 'a|c'],
  ['a\nb|c', 'ctrl+u ctrl+e', 'a\nc|'],
  ['|größe zwei', 'alt+f alt+d', 'größe|'],
  ['teh|', 'ctrl+t', 'the|'],
  ['a|', "'b 'c backspace ctrl+_", 'abc|'],
  ['a|', "'b 'c ctrl+j ctrl+_ ctrl+_", 'a|'],
])('%j with %s', (start, keys, expected) => expect(edit(start, keys)).toBe(expected));

test('up and down keep the column across wide, short and wrapped rows', () => {
  const editor = new Editor();
  editor.set('中文中文\nab\naaaa bbbb cccc dddd');
  expect(editor.view(12, 10)).toMatchObject({
    rows: ['中文中文', 'ab', 'aaaa bbbb ', 'cccc dddd'],
    caret: { x: 9, y: 3 },
  });
  const carets = [-1, -1, -1].map((step) => editor.moveRow(step) && editor.view(12, 10).caret.x);
  expect(carets).toEqual([9, 2, 8]);
  expect(editor.moveRow(-1)).toBe(false);
});

test('long text is measured and cut by whole characters', () => {
  const text = `x${FAMILY}中`.repeat(300);
  expect(graphemes(text)).toHaveLength(900);
  const rows = cut(text, 9);
  expect(rows.join('')).toBe(text);
  expect(rows.every((row) => widthOf(row) <= 9)).toBe(true);
});

const SAMPLE = `## Title\r
Some **bold** text and a [link](https://example.com) in \`__init__.py\`.

- an item that is long enough to wrap twice in a narrow window
  - nested

| Name | Size |
|---|--:|
| 中文 | 1 |

\`\`\`\`md
\`\`\`
inner
\`\`\`
\`\`\`\`
Last`;

test('Markdown renders the same however the stream is cut', () => {
  const whole = renderMarkdown(SAMPLE, 30);
  const text = stripVTControlCharacters(whole.join('\n'));
  expect(text).toContain('Some bold text and a link\n(https://example.com) in');
  expect(text).toContain('• an item that is long enough\n  to wrap twice in a narrow\n  window\n  • nested');
  expect(text).toContain('Name  Size\n────  ────\n中文     1\n\n── md\n```\ninner\n```\n──\nLast');
  for (const size of [1, 2, 7, 50]) {
    const stream = new MarkdownStream(() => 30);
    const pieces = SAMPLE.match(new RegExp(`[^]{1,${size}}`, 'g'));
    expect([...pieces.flatMap((piece) => stream.push(piece)), ...stream.end()]).toEqual(whole);
  }
});

test.each([
  ['Some **bold\ntext** here', 'Some bold\ntext here'],
  ['- an **item on\n  three\n  lines**.', '• an item on\n  three\n  lines.'],
  ['Pass **kwargs\n\nand x** too', 'Pass **kwargs\n\nand x** too'],
  ['Match **/*.ts\nand src/** too', 'Match **/*.ts\nand src/** too'],
  ['Pass **kwargs\n```\nx** 2\n```', 'Pass **kwargs\n──\nx** 2\n──'],
])('bold across a line break: %j', (markdown, expected) => {
  expect(stripVTControlCharacters(renderMarkdown(markdown, 40).join('\n'))).toBe(expected);
});

test('a table too wide for the window becomes a list, and loses nothing', () => {
  const cells = ['first long cell', 'second long cell', 'third long cell', 'fourth long cell'];
  const lines = renderMarkdown(`|a|b|c|d|\n|-|-|-|-|\n|${cells.join('|')}|`, 40).map(stripVTControlCharacters);
  expect(lines).toEqual(cells.map((cell, index) => `${'abcd'[index]}: ${cell}`));
});

const plain = (lines) => stripVTControlCharacters(lines.join('\n'));

test.each([
  'src/**/*.ts and test/**/*.ts',
  'build/*.o and dist/*.o',
  '*.ts and *.js, **/*.md or **/*.txt',
  'w*h*2 and a**2 + b**2',
  'C:\\Users\\me\\.claude\\_old',
  'a\\.b\\(c',
])('stars and backslashes stay in %s', (text) => expect(plain(renderMarkdown(text, 80))).toBe(text));

test.each([
  ['**src/** and *this*, **that**.', 'src/ and this, that.'],
  ['\\[now\\]\\(x\\) and \\[a b\\]\\(c d\\)', '[now](x) and [a b](c d)'],
  ['**.env** and \\*stars\\* in snake\\_case', '.env and *stars* in snake_case'],
])('emphasis and escapes still work in %s', (text, shown) => expect(plain(renderMarkdown(text, 80))).toBe(shown));

test.each([
  ['one two thre|e', '0dw', '|two three'],
  ['|one two three', 'd2w', '|three'],
  ['|one two three', 'cwuno⎋w.', 'uno un|o three'],
  ['a "b |c" d', 'ci"x⎋', 'a "|x" d'],
  ['f(a, (|b), c)', 'da(', 'f(a, |, c)'],
  ['|a,b,c', 'f,;D', 'a,|b'],
  ['|a,b,c', 'dt,', '|,b,c'],
  ['|one\ntwo\nthree', 'ddp', 'two\n|one\nthree'],
  ['one\n|two\nthree', 'dGu', 'one\n|two\nthree'],
  ['|one\n  two', 'JA!⎋', 'one two|!'],
  ['|abc', '2x', '|c'],
  ['|abc', 'rx$~', 'xb|C'],
  ['on|e', 'Oup⎋jyyP', 'up\n|one\none'],
  ['|größe zwei', 'eayx⎋bdiw', '| zwei'],
])('vim: %j with %s', (start, keys, expected) => {
  const editor = new Editor();
  const vim = new Vim(editor);
  editor.set(start.replace('|', ''));
  editor.moveTo(start.indexOf('|'));
  vim.mode = 'normal';
  for (const text of keys) {
    const key = text === '⎋' ? { name: 'escape' } : { name: 'text', text };
    if (!vim.press(key)) editor.press(key);
  }
  expect(`${editor.text.slice(0, editor.caret)}|${editor.text.slice(editor.caret)}`).toBe(expected);
});

test('a diff inverts the changed words, and colours the added code', () => {
  style.level = 1;
  const hunks = [{ oldStart: 1, newStart: 1, lines: ['-const size = small + 1;', '+const size = large + 1;'] }];
  const [removed, added] = renderHunks({ path: 'a.ts', hunks }, '', 80);
  expect(removed).toContain(style.red.inverse('small'));
  expect(added).toContain(style.green.inverse('large'));
  expect(added).toContain(style.magenta('const'));
  expect(plain([removed, added])).toBe('1 - const size = small + 1;\n1 + const size = large + 1;');
});

test('a patch gives its totals and files first, also when it was cut short', () => {
  const patch = `diff --git a/a b.sql b/a b.sql\nindex 1..2 100644\n--- a/a b.sql\t\n+++ b/a b.sql\t\n@@ -3,2 +3 @@\n--- gone\n kept
diff --git a/x.png b/x.png\nBinary files a/x.png and b/x.png differ\n--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,5 @@\n+first`;
  expect(plain(renderPatch(patch, 80))).toBe(
    '3 files changed: 1 line added, 1 removed\n  a b.sql  +0 -1\n  x.png    binary\n  new.txt  +1 -0\n\na b.sql\n  3 - -- gone\n  3   kept\n\nnew.txt\n  1 + first',
  );
});

const finished = (view, content = '') => ({ view: { title: 'x', ...view }, result: { content } });

test.each([
  [
    'node --test',
    'ℹ tests 3\nℹ suites 0\nℹ pass 3\nℹ fail 0\nℹ cancelled 0\nℹ skipped 0\nℹ todo 0\nℹ duration_ms 50',
    /tests 3[^]*pass 3[^]*fail 0/,
  ],
  [
    'jest',
    'Test Suites: 1 passed, 1 total\nTests: 3 passed, 3 total\nSnapshots: 0 total\nTime: 1 s\nRan all test suites.',
    /Suites: 1[^]*Tests: 3/,
  ],
])("a finished command's tail reaches back to the counts of %s", (_, end, counts) => {
  const shown = plain(renderCall(finished({ name: 'Bash' }, `banner\n${'ok\n'.repeat(20)}${end}`), 80, false));
  expect(shown).toMatch(counts);
  expect(shown).not.toContain('banner');
});

test("a stack trace does not push a command's error message out of its tail", () => {
  const output = `${'ok\n'.repeat(9)}Error: bad sum\n${'    at Test.run (node:internal/test:14:25)\n'.repeat(9)}`;
  expect(plain(renderCall(finished({ name: 'Bash' }, output), 80, false))).toMatch(/15 more lines[^]*Error: bad sum$/);
});

test('a new file shows ten rows and a count', () => {
  const hunks = [{ oldStart: 1, newStart: 1, lines: Array.from({ length: 50 }, (_, index) => `+row ${index + 1}`) }];
  expect(plain(renderCall(finished({ name: 'Write', hunks }), 80, false))).toMatch(/row 10\n +… 40 more lines/);
});
