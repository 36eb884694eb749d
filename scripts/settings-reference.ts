import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SETTINGS } from '../src/config/settings-table.ts';

// Writes the docs' table of settings and their JSON Schema from the one table in the source.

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

function trustOf(effect, namesModel) {
  if (namesModel) return 'to name a profile';
  if (Array.isArray(effect)) return `unless \`${effect[0]}\``;
  return { restricts: 'no', neutral: 'no', 'allow list': "to add to another's list" }[effect] ?? 'yes';
}

function table() {
  const rows = Object.entries(SETTINGS).map(([path, { shape, about, effect, namesModel, variables = {} }]) => {
    const type = typeof shape === 'string' ? shape : Array.isArray(shape) ? 'list' : 'object';
    const names = Object.keys(variables).map((name) => `\`${name}\``);
    const meaning = names.length > 0 ? `${about}. Also set by ${names.join(' or ')}` : about;
    return `| \`${path}\` | ${type} | ${meaning} | ${trustOf(effect, namesModel)} |\n`;
  });
  return `| Key | Type | Meaning | In a project, needs trust |\n|---|---|---|---|\n${rows.join('')}`;
}

export function generatedFiles() {
  const page = join(DOCS, 'configuration.md');
  return [
    [page, readFileSync(page, 'utf8').replace(/^\| Keys? \|.*\n(\|.*\n)+/m, table)],
    [join(DOCS, 'settings.schema.json'), schema()],
  ];
}

if (process.argv[1] === import.meta.filename) for (const [path, text] of generatedFiles()) writeFileSync(path, text);
