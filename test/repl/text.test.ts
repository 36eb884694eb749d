import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { Editor } from '../../src/ui/input/editor.ts';
import { MarkdownStream, renderMarkdown } from '../../src/ui/output/markdown.ts';
import { cut, graphemes, widthOf } from '../../src/ui/terminal/cells.ts';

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
