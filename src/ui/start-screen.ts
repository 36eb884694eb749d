import type { App } from '../app/handle.ts';
import { shortPath } from '../config/places.ts';
import type { Trace } from '../core/blocks.ts';
import { VERSION } from '../core/version.ts';
import { isInside } from '../host/files.ts';
import { asRow, boxed, hanging } from './terminal/cells.ts';
import { style } from './terminal/style.ts';

const LABEL_WIDTH = 14;
const MAX_NAMED = 5;

function fact(label: string, values: string[], columns: number): string[] {
  if (values.length === 0) return [];
  const more = values.length > MAX_NAMED ? [`${values.length - MAX_NAMED} more`] : [];
  return boxed(
    style.dim(label.padEnd(LABEL_WIDTH)),
    asRow([...values.slice(0, MAX_NAMED), ...more].join(', ')),
    columns,
  );
}

/** What is known at once. */
export function headerLines(app: App, columns: number): string[] {
  const { cwd, home, endpointHost } = app.facts();
  return [
    `${style.bold.cyan('mini-agent')} ${style.dim(VERSION)}`,
    ...fact('model', [app.status().model + (endpointHost ? ` at ${endpointHost}` : '')], columns),
    ...fact('folder', [isInside(home, cwd) ? `~${cwd.slice(home.length)}` : cwd], columns),
  ];
}

/** What was loaded from where, and how to begin. */
export function sourceLines(app: App, sources: Trace[], columns: number): string[] {
  const { keyAdvice, ...places } = app.facts();
  const { settingsFiles, mcpServers, plugins } = app.loaded();
  const origins = (wanted: string): string[] =>
    sources.flatMap(({ section, origin }) => (section === wanted ? [shortPath(places, origin)] : []));

  const facts = {
    instructions: origins('instructions'),
    memory: countedByFolder(origins('memory')),
    skills: countedByFolder(origins('skills')),
    agents: countedByFolder(origins('agents')),
    plugins: plugins.map(({ name }) => name),
    settings: settingsFiles.map(({ origin, hasHooks }) => shortPath(places, origin) + (hasHooks ? ' (hooks)' : '')),
    'MCP servers': mcpServers.map(({ name }) => name),
  };
  const advice = keyAdvice
    ? adviceLines(keyAdvice, columns)
    : hanging('', '/help lists commands and keys. /context shows what the model sees.', columns).map((row) =>
        style.dim(row),
      );
  return [...Object.entries(facts).flatMap(([label, values]) => fact(label, values, columns)), '', ...advice];
}

/** The command in the advice gets a line of its own, unbroken, so that it can be copied. */
function adviceLines(advice: string, columns: number): string[] {
  const [prose = '', ...commands] = advice.split(/ (?=mini-agent -)/);
  return [...hanging('', prose.replaceAll('\n', ' '), columns).map((row) => style.yellow(row)), ...commands];
}

function countedByFolder(paths: string[]): string[] {
  const counts = new Map<string, number>();
  for (const path of paths) {
    // Personal memory lies deep in the state folder, under a name that tells the user nothing.
    const folder = path.replace(/\/[^/]+(\/SKILL)?\.md$/, '').replace(/\/projects\/[^/]+\/memory$/, '');
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  return [...counts].map(([folder, count]) => `${count} in ${folder}`);
}
