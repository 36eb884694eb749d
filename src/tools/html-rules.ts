import Turndown, { type Element } from 'turndown';
import { fenced } from '../core/text.ts';

const MAX_COLUMN_SPAN = 100;
/** What the converter takes for running text, and so would join to its neighbours. */
const APART = ['details', 'summary', 'legend', 'caption', 'dialog', 'search', 'textarea'];
const SPACED = ['button', 'label', 'option'];
const MARKS = {
  sup: ['^{', '}'],
  sub: ['_{', '}'],
  del: ['~~', '~~'],
  s: ['~~', '~~'],
  strike: ['~~', '~~'],
  q: ['"', '"'],
};

/** The converter, with a rule for each element whose meaning it would lose. */
export function createConverter(): Turndown {
  const converter = new Turndown({ headingStyle: 'atx', hr: '---', br: '' });
  // A model reads this. It would pay for each backslash, and copy it into names and addresses.
  converter.escape = (text) => text;
  const rule = (filter: string[], replacement: (content: string, element: Element) => string): void =>
    converter.addRule(filter.join(), { filter, replacement });
  const cells = new WeakMap<Element, string>();
  const numbers = new WeakMap<Element, number>();

  for (const [name, [before, after]] of Object.entries(MARKS)) rule([name], (content) => before + content + after);
  rule(APART, block);
  rule(SPACED, (content) => ` ${content} `);
  rule(['svg', 'title', 'template'], () => '');
  rule(['dd'], (content) => block(`: ${content.trim()}`));
  rule(
    ['math'],
    (_, math) => math.getAttribute('alttext') ?? math.querySelector('annotation')?.textContent ?? math.innerHTML,
  );
  rule(['input'], (_, input) =>
    input.matches('[type=checkbox]') ? `[${input.hasAttribute('checked') ? 'x' : ' '}] ` : '',
  );
  converter.addRule('data', {
    filter: (element) => element.matches('img[src^="data:"]'),
    replacement: (_, image) => image.getAttribute('alt') ?? '',
  });
  rule(['ul', 'ol'], (content, list) => (list.parentNode.nodeName === 'LI' ? `\n${content.trim()}\n` : block(content)));
  rule(['a'], (content, link) => {
    const href = link.getAttribute('href');
    return href && href !== content ? `[${content.trim().replace(/\n+/g, ' ')}](${href})` : content;
  });
  rule(['pre'], (_, pre) => codeBlock(pre));
  rule(['li'], (content, item) => {
    const marker = item.parentNode.nodeName === 'OL' ? `${numberOf(item, numbers)}. ` : '* ';
    return `\n${marker}${content.trim().replace(/\n(?=.)/g, `\n${' '.repeat(marker.length)}`)}\n`;
  });
  rule(['th', 'td'], (content, cell) => {
    cells.set(cell, content.trim().replaceAll('|', '\\|').replace(/\n+/g, '<br>'));
    return block(content);
  });
  // A row of a table has no room for a block of code.
  rule(['table'], (content, table) => block(table.querySelector('pre') ? content : grid(table, cells)));
  return converter;
}

function block(content: string): string {
  return `\n\n${content}\n\n`;
}

function codeBlock(pre: Element): string {
  for (const line of Array.from(pre.querySelectorAll('br, div')).reverse())
    if (!line.textContent.endsWith('\n')) line.after('\n');
  const language = /language-(\S+)/.exec((pre.querySelector('code') ?? pre).getAttribute('class') ?? '')?.[1] ?? '';
  return block(fenced(pre.textContent, language));
}

/** An empty item counts too, although no rule sees it. */
function numberOf(item: Element, known: WeakMap<Element, number>): number {
  const { parentNode: list, previousElementSibling: before } = item;
  const step = list.hasAttribute('reversed') ? -1 : 1;
  const next = before
    ? (known.get(before) ?? numberOf(before, known)) + (before.nodeName === 'LI' ? step : 0)
    : countIn(list, 'start', step < 0 ? list.children.length : 1);
  const number = countIn(item, 'value', next);
  known.set(item, number);
  return number;
}

function countIn(element: Element, attribute: string, usual: number): number {
  const given = Number.parseInt(element.getAttribute(attribute) ?? '', 10);
  return Number.isNaN(given) ? usual : given;
}

/** Where a cell spans several places, arrows point to it, so that every value stays under its heading. */
function grid(table: Element, texts: WeakMap<Element, string>): string {
  const elements = Array.from(table.querySelectorAll('tr'));
  const rows = elements.map((): string[] => []);
  for (const [top, { children }] of elements.entries()) {
    let left = 0;
    for (const cell of Array.from(children)) {
      while (rows[top]?.[left] !== undefined) left++;
      const width = Math.min(Math.max(countIn(cell, 'colspan', 1), 1), MAX_COLUMN_SPAN);
      for (const [down, row] of rows.slice(top, top + (countIn(cell, 'rowspan', 1) || rows.length)).entries())
        for (let right = 0; right < width; right++)
          row[left + right] = right ? '←' : down ? '↑' : (texts.get(cell) ?? '');
    }
  }
  const filled = rows.filter((row) => row.some(Boolean));
  const width = filled.reduce((most, row) => Math.max(most, row.length), 0);
  const lines = filled.toSpliced(1, 0, Array<string>(width).fill('---')).map((row) => `| ${row.join(' | ')} |`);
  return [table.querySelector('caption')?.textContent ?? [], width > 0 ? lines : []].flat().join('\n');
}
