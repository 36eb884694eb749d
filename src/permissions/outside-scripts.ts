import { dirname, join, resolve } from 'node:path';
import { expandHome } from '../config/places.ts';
import { attempt, entriesOf, readText, realPath, stampOf, statOf } from '../host/files.ts';
import type { Tools } from '../host/sandbox/shims.ts';
import type { GateConfig } from './configured.ts';

// What hooks, MCP servers and the like run outside the sandbox, as far as their text tells.

const MAX_SCRIPTS = 200;
const MAX_SCRIPT_BYTES = 256 * 1024;
const SCRIPT = /(^\.\/|\/bin\/)[^.]+$|\.([cm]?[jt]s|py|rb|pl|php|lua|jar|(ba|z)?sh)$/;
/** A path after an interpreter, or at the start of a shell command. Elsewhere it is more likely data. */
const STARTED =
  /(?:\b(?:source|(?:ba|z)?sh|exec|node|tsx|bun|python3?|ruby|perl|php|(?:bun|deno|uv) run)|(?:^|[\s;&|])\.)(?:[ ,]+-\S+)*[ ,]+([\w$~./-]+)|(?:^|[;&|(]|\b(?:if|then|do|else) )[ \t]*([$.~][\w.-]*\/[\w./-]+)/gm;
const JS_IMPORT = /\b(?:require|import|from)[ (]*(\.\.?\/[\w./-]+)/g;
const JS_ENDINGS = ['', '.js', '.ts', '.cjs', '.mjs', '/index.js', '/index.ts'];
const PYTHON_IMPORT = /^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w., ]+)/gm;

interface Folders {
  home: string;
  /** What a relative path may start from. */
  starts: string[];
}

/** By path, as last read. */
const texts = new Map<string, { stamp: string; text: string }>();

/** Without comment lines and quotes, and with `$DIR` for each `$(…)` or `${…}` that starts a path. */
function codeIn(path: string): string {
  const [stamp, known] = [stampOf(path), texts.get(path)];
  if (known?.stamp === stamp) return known.text;
  const stats = statOf(realPath(path));
  const whole = (stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES && attempt(() => readText(path))) || '';
  const text = (whole.includes('\0') ? '' : whole)
    .replace(/^[ \t]*(#|\/\/).*|["']/gm, '')
    .replace(/\$(\([^()\n]*\)|\{[^{}\n]*\})(?=\/)/g, '$DIR');
  texts.set(path, { stamp, text });
  return text;
}

/** The files that a script starts or imports. A missing module beside a Python script would come before the real one. */
function loadedBy(script: string, { home, starts }: Folders): string[] {
  const [code, beside] = [codeIn(script), dirname(script)];
  const started = [...code.matchAll(STARTED)]
    .map(([, afterProgram, first]) => (afterProgram ?? first ?? '').replace(/^\$HOME\b/, '~').replace(/^\$\w+/, '.'))
    .flatMap((word) => [beside, ...starts].map((folder) => resolve(folder, expandHome(home, word))));
  const imported = [...code.matchAll(JS_IMPORT)].flatMap(([, name = '']) =>
    [...JS_ENDINGS.map((ending) => name + ending), name.replace(/js$/, 'ts')].map((one) => resolve(beside, one)),
  );
  const modules = [...(script.endsWith('.py') ? code.matchAll(PYTHON_IMPORT) : [])].flatMap(([, from, list = '']) => {
    const names = list.split(',').map((name) => name.trim().split(' ')[0]);
    return (from ? [from, ...names.map((name) => `${from}.${name}`)] : names).flatMap((name = '') =>
      /\w/.test(name) ? join(beside, ...name.split('.')) : [],
    );
  });
  const packages = modules.flatMap((module) => [`${module}.py`, join(module, '__init__.py')]);
  return [
    ...[...started, ...imported, ...packages].filter((path) => statOf(realPath(path))?.isFile()),
    ...modules.flatMap((module) => (dirname(module) === beside ? `${module}.py` : [])),
  ];
}

/** The scripts that command lines name, and those that these load in turn. They need not exist. */
function scriptsOf(lines: string[], folders: Folders): string[] {
  const [root = ''] = folders.starts;
  const words = lines
    .flatMap((line) => line.replace(/["']/g, '').split(/[\s;&|()<>=]+/))
    .map((word) => word.replace(/^\$\{?CLAUDE_PROJECT_DIR\}?/, '.').replace(/^\$\{?HOME\b\}?/, '~'))
    .map((word) => (word.startsWith(`${root}/`) ? `.${word.slice(root.length)}` : word))
    .filter((word) => SCRIPT.test(word) && !/[*$]/.test(word));
  const scripts = new Set(
    words.flatMap((word) => folders.starts.map((from) => resolve(from, expandHome(folders.home, word)))),
  );
  for (const script of scripts)
    for (const path of INSTALLED.test(script) ? [] : loadedBy(script, folders))
      if (scripts.size < MAX_SCRIPTS && !INSTALLED.test(path)) scripts.add(path);
  return [...scripts];
}

export function scriptsIn({ layers, mcp, catalog, projectRoot, cwd, home }: GateConfig): string[] {
  const programs = [
    mcp.servers,
    [...catalog.skills(), ...catalog.agentTypes()].map(({ hooks }) => hooks),
    ...layers.map(({ settings }) => [settings.hooks, settings.statusLine, { command: settings.apiKeyHelper }]),
  ];
  const lines: string[] = [];
  JSON.stringify(programs, (key, value: unknown) => {
    if (/^(command|args|headersHelper)$/.test(key)) lines.push(...[value ?? []].flat().map(String));
    return value;
  });
  return [...new Set(scriptsOf(lines, { home, starts: [projectRoot, cwd] }).flatMap((path) => [path, realPath(path)]))];
}

const INSTALLED = /node_modules\/|venv\/bin\//;
/** `node_modules/` alone is mostly a path that a hook tests for. */
const STARTS_INSTALLED = /node_modules\/(\.bin\/\w|[\w@./-]+\.[cm]?js\b)|venv\/bin\/\w|\.\/(gradlew|mvnw)\b/;
const FLAGS = '( -[^ ]+)*';
const RUNNERS = 'make just cargo gradle gradlew mvn mvnw pytest tox rake'.split(' ');
const LAUNCHERS = 'npm npx pnpm yarn bun bunx uv poetry go bundle'.split(' ');
const NAMES_TOOL = new RegExp(`\\b(${[...RUNNERS, ...LAUNCHERS].join('|')}|unittest)\\b`);

/** The command lines that start the project's own tools, scripts or tests. */
function toolsIn(cwd: string): Tools {
  const scripts = attempt(() => Object.keys(JSON.parse(readText(join(cwd, 'package.json'))).scripts)) ?? [];
  const installed = ['node_modules/.bin', '.venv/bin'].flatMap((folder) => entriesOf(join(cwd, folder)));
  const own = ['test', ...scripts, ...installed.map(({ name }) => name)].filter((name) => /^[\w:-]+$/.test(name));
  const forms = [
    ...RUNNERS,
    `(npm|pnpm|yarn|bun)${FLAGS} (run${FLAGS} [A-Za-z0-9_][A-Za-z0-9_:-]*|test|exec|lint|build)`,
    `(npx|bunx|pnpm|yarn|uv run|poetry run)${FLAGS} (${own.join('|')})`,
    'go (test|run|generate)|bundle exec|python3? -m (pytest|unittest)',
  ];
  return { names: [...RUNNERS, ...LAUNCHERS, 'python', 'python3'], pattern: forms.join('|') };
}

/** Undefined where a hook names none of the project's tools. One that `isDirect` surely starts one. */
export function projectCodeIn(
  command: string,
  cwd: string,
  home: string,
): { tools: Tools; isDirect: boolean } | undefined {
  const code = scriptsOf([command], { home, starts: [cwd] }).map(codeIn);
  const unquoted = command.replace(/(["'])[^"'$]*\1/g, '');
  const isInstalled = [command, ...code].some((text) => STARTS_INSTALLED.test(text));
  if (!isInstalled && ![command, ...code].some((text) => NAMES_TOOL.test(text))) return undefined;
  const tools = toolsIn(cwd);
  const startsTool = new RegExp(`(^|[\\s;&|("'/])(${tools.pattern})($|[\\s;&|)"'])`);
  return { tools, isDirect: isInstalled || startsTool.test(unquoted) };
}
