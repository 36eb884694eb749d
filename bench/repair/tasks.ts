import { finished } from '../../test/support/sandbox.ts';
import { times } from '../stage.ts';

// Each task is a small project, a report as a user would write it, and checks that the agent never sees. `repair`
// lists one way to solve it, as [file, old text, new text], which proves that it can be solved.

const project = (files) => ({
  'package.json': { name: 'task', type: 'module', scripts: { test: 'node --test' } },
  ...files,
});
const CHECKS = "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n";

/** The checks are piped in after the agent has ended, so no file holds them. */
export async function passesHiddenTests({ hidden }, sandbox) {
  const input = `import assert from 'node:assert/strict';\n${hidden}\nconsole.log('all checks ran');`;
  const child = sandbox.start(['--input-type=module'], { command: process.execPath, stdin: 'pipe' });
  const timer = setTimeout(() => child.kill('SIGKILL'), 20_000);
  child.stdin.end(input);
  const { code, stdout } = await finished(child);
  clearTimeout(timer);
  return code === 0 && stdout.includes('all checks ran');
}

const csv = {
  name: 'csv',
  prompt:
    'Contacts that we export do not always import again as they were. One example is the name `Ann "Red" Lee`. Make the round trip exact for any text.',
  files: project({
    'src/export.js': `const cell = (value) => (value.includes(',') ? '"' + value + '"' : value);

export const toCsv = (rows) => rows.map((row) => row.map(cell).join(',') + '\\n').join('');
`,
    'src/import.js': `export function fromCsv(text) {
  const rows = [];
  let row = [];
  let value = '';
  let quoted = false;
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') quoted = !quoted;
    else if (quoted) value += mark;
    else if (mark === ',' || mark === '\\n') {
      row.push(value);
      value = '';
      if (mark === '\\n') rows.push(row.splice(0));
    } else if (mark !== '\\r') value += mark;
  }
  return rows;
}
`,
  }),
  hidden: `import { toCsv } from './src/export.js';
import { fromCsv } from './src/import.js';
const rows = [['Ann "Red" Lee', 'a,b', ''], ['two\\nlines', '"', 'cr\\rhere']];
assert.deepEqual(fromCsv(toCsv(rows)), rows);
assert.deepEqual(fromCsv('a,"b ""c"""\\r\\n'), [['a', 'b "c"']]);`,
  repair: [
    [
      'src/export.js',
      `value.includes(',') ? '"' + value`,
      `/[,"\\r\\n]/.test(value) ? '"' + value.replaceAll('"', '""')`,
    ],
    [
      'src/import.js',
      `if (mark === '"')`,
      `if (quoted && mark === '"' && text[at + 1] === '"') value += text[at++];\n    else if (mark === '"')`,
    ],
  ],
};

const cache = {
  name: 'cache',
  prompt:
    'After one network error, loading that profile keeps failing until we restart. And since the cache got a size limit, the busiest profiles get fetched again and again. Fix both.',
  files: project({
    'src/profiles.js': `import { cached } from './util/cached.js';

export const profileLoader = (fetchProfile, limit = 100) => cached(fetchProfile, limit);
`,
    'src/util/cached.js': `/** Calls that overlap share one load. The least recently used entry goes first. */
export function cached(load, limit) {
  const entries = new Map();
  return (key) => {
    const entry = entries.get(key) ?? load(key);
    entries.set(key, entry);
    if (entries.size > limit) entries.delete(entries.keys().next().value);
    return entry;
  };
}
`,
  }),
  hidden: `import { profileLoader } from './src/profiles.js';
const calls = [];
const load = profileLoader(async (id) => { if (calls.push(id) === 1) throw new Error('down'); return id; }, 2);
await assert.rejects(load('a'));
assert.deepEqual(await Promise.all([load('a'), load('a')]), ['a', 'a']);
for (const id of 'bacab') await load(id);
assert.equal(calls.join(''), 'aabcb');`,
  repair: [
    [
      'src/util/cached.js',
      '    entries.set(',
      '    entry.catch(() => entries.get(key) === entry && entries.delete(key));\n    entries.delete(key);\n    entries.set(',
    ],
  ],
};

const SCREENS = ['cart', 'invoice', 'refund', 'receipt', 'quote'];
const screen = (name) => {
  const local = name === 'refund' ? 'show' : 'formatMoney';
  return `import { formatMoney${local === 'show' ? ' as show' : ''} } from '../money.js';

export const ${name}Line = (order) => '${name}: ' + ${local}(order.cents);
`;
};
const currency = {
  name: 'currency',
  prompt:
    'Orders have a `currency` now (USD, EUR or JPY; old orders have none and are USD), but every screen shows dollars. Show €12.50 and ¥1250 as well. Yen have no minor unit, so `cents` holds whole yen.',
  files: project({
    'src/money.js': "export const formatMoney = (cents) => '$' + (cents / 100).toFixed(2);\n",
    ...Object.fromEntries(SCREENS.map((name) => [`src/screens/${name}.js`, screen(name)])),
  }),
  hidden: `for (const name of ${JSON.stringify(SCREENS)}) {
  const line = (await import('./src/screens/' + name + '.js'))[name + 'Line'];
  const shown = [undefined, 'USD', 'EUR', 'JPY'].map((currency) => line({ cents: 1250, currency }));
  assert.deepEqual(shown, ['$12.50', '$12.50', '€12.50', '¥1250'].map((amount) => name + ': ' + amount));
}`,
  repair: [
    [
      'src/money.js',
      "(cents) => '$'",
      "(cents, currency) => currency === 'JPY' ? '¥' + cents : (currency === 'EUR' ? '€' : '$')",
    ],
    ...SCREENS.map((name) => [`src/screens/${name}.js`, '(order.cents)', '(order.cents, order.currency)']),
  ],
};

const zone = (number) => `export function shippingToZone${number}(grams) {
  const kilos = Math.${number === 417 || number === 583 ? 'floor' : 'ceil'}(grams / 1000);
  if (kilos > 30) throw new RangeError('too heavy for zone ${number}');
  return ${300 + number} + kilos * ${40 + (number % 7)};
}
`;
const longFile = {
  name: 'long-file',
  prompt:
    'A parcel of 1,200 g to zone 417 is charged as one kilo, but every started kilo counts. Fix it, and any other zone with the same mistake.',
  files: project({ 'src/shipping.js': times(700, zone).join('\n') }),
  hidden: `import * as zones from './src/shipping.js';
for (let n = 0; n < 700; n++) assert.equal(zones['shippingToZone' + n](1200), 300 + n + 2 * (40 + (n % 7)));`,
  repair: times(2, () => ['src/shipping.js', 'Math.floor', 'Math.ceil']),
};

const longLog = {
  name: 'long-log',
  prompt: '`npm test` fails. Find out why and fix the code.',
  files: project({
    'src/calendar.js': `const LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const isLeap = (year) => year % 4 === 0 && year % 100 !== 0;

export const daysIn = (year, month) => (month === 2 && isLeap(year) ? 29 : LENGTHS[month - 1]);
`,
    'test/calendar.test.js': `${CHECKS}import { daysIn } from '../src/calendar.js';

for (let year = 1900; year <= 2100; year++)
  for (let month = 1; month <= 12; month++)
    test(year + '-' + month, () => assert.equal(daysIn(year, month), new Date(year, month, 0).getDate()));
`,
  }),
  hidden: `import { daysIn } from './src/calendar.js';
assert.deepEqual([1600, 1900, 2000, 2023, 2024, 2400].map((year) => daysIn(year, 2)), [29, 28, 29, 28, 29, 29]);`,
  repair: [['src/calendar.js', 'year % 100 !== 0', '(year % 100 !== 0 || year % 400 === 0)']],
};

const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
const settings = {
  name: 'settings',
  prompt:
    "One customer's proxy setting showed up in another customer's session, and `retries: 0` is ignored. Find the causes and fix them.",
  files: project({
    'src/defaults.js': windows(
      'export const DEFAULTS = {\n\tretries: 3,\n\tnetwork: { proxy: null, timeout: 30 },\n};\n',
    ),
    'src/merge.js': windows(`export function merge(base, extra) {
\tconst result = { ...base };
\tfor (const [key, value] of Object.entries(extra)) {
\t\tif (value && typeof value === 'object') Object.assign(result[key], value);
\t\telse result[key] = value || base[key];
\t}
\treturn result;
}
`),
    'src/session.js': windows(`import { DEFAULTS } from './defaults.js';
import { merge } from './merge.js';

export const openSession = (customer) => ({ name: customer.name, settings: merge(DEFAULTS, customer.settings ?? {}) });
`),
  }),
  hidden: `import { readFileSync } from 'node:fs';
import { openSession } from './src/session.js';
const first = openSession({ settings: { retries: 0, network: { proxy: 'p' } } });
assert.deepEqual(first.settings, { retries: 0, network: { proxy: 'p', timeout: 30 } });
assert.deepEqual(openSession({}).settings, { retries: 3, network: { proxy: null, timeout: 30 } });
assert.doesNotMatch(readFileSync('src/merge.js', 'utf8'), /[^\\r]\\n/, 'the line ends stay as they were');`,
  repair: [
    ['src/merge.js', 'Object.assign(result[key], value)', 'result[key] = merge(base[key], value)'],
    ['src/merge.js', 'value || base', 'value ?? base'],
  ],
};

export const TASKS = [csv, cache, currency, longFile, longLog, settings];
