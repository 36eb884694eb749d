import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SETTINGS } from '../src/config/settings-table.ts';
import { DEFAULT_KEYS } from '../src/ui/input/keymap.ts';
import { startFakeApi } from '../test/support/fake-api.ts';
import { createSandbox } from '../test/support/sandbox.ts';

// Writes the docs' tables of settings, flags, commands and keys, and the settings' JSON Schema. Each table is found by
// its first heading. What the built command can list, it is asked for.

const DOCS = join(import.meta.dirname, '../docs');

function schemaOf(shape) {
  if (typeof shape === 'string') return { type: shape.includes(' or ') ? shape.split(' or ') : shape };
  if (Array.isArray(shape)) return { type: 'array', items: schemaOf(shape[0]) };
  if (shape['*']) return { type: 'object', additionalProperties: schemaOf(shape['*']) };
  return {
    type: 'object',
    properties: Object.fromEntries(Object.entries(shape).map(([key, inner]) => [key, schemaOf(inner)])),
  };
}

function schema() {
  const root = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    title: 'mini-agent settings',
    ...schemaOf({}),
  };
  for (const [path, { shape, about }] of Object.entries(SETTINGS)) {
    const keys = path.split('.');
    const holder = keys.slice(0, -1).reduce((outer, key) => (outer.properties[key] ??= schemaOf({})), root);
    holder.properties[keys.at(-1)] = { description: about, ...schemaOf(shape) };
  }
  return `${JSON.stringify(root, null, 2)}\n`;
}

const code = (text) => `\`${text}\``;

function settingRows() {
  return Object.entries(SETTINGS).map(([path, { about, effect, variables = {} }]) => {
    const names = Object.keys(variables).map(code).join(', ');
    const needsTrust = effect !== 'restricts' && effect !== 'neutral';
    return [code(path) + (needsTrust ? '†' : ''), names ? `${about} (${names})` : about];
  });
}

function bindingRows() {
  const binding = ([action, keys]) => `${code(action)} ${keys.replaceAll(',', ', ')}`.trim();
  return Object.entries(DEFAULT_KEYS).map(([context, all]) => [context, Object.entries(all).map(binding).join('; ')]);
}

/** The lines of a help text that have two columns. */
function rowsIn(help) {
  const lines = help.replace(/\n {8,}/g, ' ').matchAll(/^ *(\S.*?) {2,}(.*)$/gm);
  return [...lines].map(([, name, about]) => [code(name), about]);
}

async function rowsOfBuiltCommand() {
  const api = await startFakeApi();
  const { run, remove } = createSandbox(api.url);
  const input = `${JSON.stringify({ type: 'control_request', request_id: '1', request: { subtype: 'initialize' } })}\n`;
  const [usage, help, initialized] = await Promise.all([
    run(['--help']),
    run(['--bare', '-p', '/help']),
    run(['--bare', '--input-format', 'stream-json', '--output-format', 'stream-json'], { input }),
  ]).finally(() => {
    api.close();
    remove();
  });
  const [flags, subcommands] = usage.stdout.split('\nCommands:\n');
  const { commands } = JSON.parse(initialized.stdout).response.response;
  return {
    Flag: rowsIn(flags),
    Subcommand: rowsIn(subcommands),
    Command: commands
      .toSorted((a, b) => a.name.localeCompare(b.name, 'en'))
      .map(({ name, argumentHint, description }) => [code(`/${name} ${argumentHint}`.trim()), description]),
    Key: rowsIn(help.stdout.split('\n\n').at(-1)),
  };
}

function withTables(name, tables) {
  const path = join(DOCS, name);
  let page = readFileSync(path, 'utf8');
  for (const [heading, rows] of Object.entries(tables)) {
    const table = new RegExp(`^(\\| ${heading} \\|.*\\n.*\\n)(\\|.*\\n)*`, 'm');
    if (!table.test(page) || rows.length === 0) throw new Error(`${name} gets no table "${heading}".`);
    const lines = rows.map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`);
    page = page.replace(table, (_, head) => head + lines.join(''));
  }
  return [path, page];
}

export async function generatedFiles() {
  const { Key, ...commands } = await rowsOfBuiltCommand();
  return [
    withTables('configuration.md', { Setting: settingRows() }),
    withTables('commands.md', commands),
    withTables('repl.md', { Key, Context: bindingRows() }),
    [join(DOCS, 'settings.schema.json'), schema()],
  ];
}

if (process.argv[1] === import.meta.filename) {
  for (const [path, text] of await generatedFiles()) writeFileSync(path, text);
}
