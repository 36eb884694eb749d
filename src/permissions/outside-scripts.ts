import { dirname, join, resolve } from 'node:path';
import { resolveTyped } from '../config/places.ts';
import { isDirectory, readIfOrdinary, realPath, stampOf, statOf } from '../host/files.ts';
import type { Tools } from '../host/sandbox/shims.ts';
import type { GateConfig } from './configured.ts';

// What hooks, MCP servers and the like run outside the sandbox, as far as their text tells.

const MAX_SCRIPTS = 200;
const MAX_SCRIPT_BYTES = 256 * 1024;
const SCRIPT_ENDING = /\.([cm]?[jt]s|py|rb|pl|php|lua|jar|(ba|z)?sh)$/;
const SCRIPT_PLACE = /(^\.\/|\/bin\/)[^.]+$/;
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
  const whole = readIfOrdinary(path, MAX_SCRIPT_BYTES) ?? '';
  const text = (whole.includes('\0') ? '' : whole)
    .replace(/^[ \t]*(#|\/\/).*|["']/gm, '')
    .replace(/\$(\([^()\n]*\)|\{[^{}\n]*\})(?=\/)/g, '$DIR');
  texts.set(path, { stamp, text });
  return text;
}

const isFile = (path: string): boolean => Boolean(statOf(realPath(path))?.isFile());

/** The files that a script starts or imports, and the missing ones that it would if a command made them. */
function loadedBy(script: string, { home, starts }: Folders): string[] {
  const [code, beside] = [codeIn(script), dirname(script)];
  const started = [...code.matchAll(STARTED)].flatMap(([, afterProgram, first]) => {
    const word = (afterProgram ?? first ?? '').replace(/^\$HOME\b/, '~').replace(/^\$\w+/, '.');
    const places = [beside, ...starts].map((folder) => resolveTyped(folder, home, word));
    return places.some(isFile) || !SCRIPT_ENDING.test(word) ? places.filter(isFile) : places;
  });
  const imported = [...code.matchAll(JS_IMPORT)].flatMap(([, name = '']) => {
    const names = [...JS_ENDINGS.map((ending) => name + ending), name.replace(/js$/, 'ts')];
    const places = names.map((one) => resolve(beside, one));
    return places.filter((path, at) => isFile(path) || !(isDirectory(path) || places.slice(0, at).some(isFile)));
  });
  const modules = [...(script.endsWith('.py') ? code.matchAll(PYTHON_IMPORT) : [])].flatMap(([, from, list = '']) => {
    const names = list.split(',').map((name) => name.trim().split(' ')[0]);
    return (from ? [from, ...names.map((name) => `${from}.${name}`)] : names).flatMap((name = '') =>
      /\w/.test(name) ? join(beside, ...name.split('.')) : [],
    );
  });
  const packages = modules.flatMap((module) => [`${module}.py`, join(module, '__init__.py')]);
  return [
    ...started,
    ...imported,
    ...packages.filter(isFile),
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
    .filter((word) => (SCRIPT_ENDING.test(word) || SCRIPT_PLACE.test(word)) && !/[*$]/.test(word));
  const scripts = new Set(
    words.flatMap((word) => folders.starts.map((from) => resolveTyped(from, folders.home, word))),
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
/** The project's files decide what these start, whatever they are asked for. */
const PACKAGE_MANAGERS = 'npm npx pnpm pnpx yarn bunx'.split(' ');
const LAUNCHERS = [...PACKAGE_MANAGERS, ...'bun uv poetry go bundle'.split(' ')];
const NAMES_TOOL = new RegExp(`\\b(${[...RUNNERS, ...LAUNCHERS].join('|')}|python3?${FLAGS} -m)\\b`);

/** The command lines that start the project's tools, scripts or tests. No file has a say, since a command could change it. */
const TOOL_LINES = [
  ...RUNNERS,
  `(${PACKAGE_MANAGERS.join('|')}) [^ ]+`,
  `(bun|uv|poetry)${FLAGS} run${FLAGS} [A-Za-z0-9_][A-Za-z0-9_:-]*`,
  `bun${FLAGS} (test|exec|lint|build|x|install)`,
  'go (test|run|generate|tool)|bundle exec|python3? -m (pytest|unittest)',
].join('|');

/** Python looks for any module in the current folder first. */
export const PROJECT_TOOLS: Tools = {
  names: [...RUNNERS, ...LAUNCHERS, 'python', 'python3'],
  pattern: `${TOOL_LINES}|python3?${FLAGS} -m [^ ]+`,
};

/** What a hook's command line and scripts say of it. */
export interface HookCode {
  scripts: string[];
  words: Set<string>;
  namesTool: boolean;
  /** It surely starts one of the project's tools. */
  isDirect: boolean;
  /** It may give a file a hard link. */
  mayLink: boolean;
  /** All its Python is given inline, and would import from the current folder first. */
  hasOnlyInlinePython: boolean;
}

export function readHook(command: string, cwd: string, home: string): HookCode {
  const scripts = scriptsOf([command], { home, starts: [cwd] });
  const text = [command, ...scripts.map(codeIn)].join('\n');
  const startsTool = new RegExp(`(^|[\\s;&|("'/])(${TOOL_LINES})($|[\\s;&|)"'])`);
  return {
    scripts: scripts.map(realPath).filter((path) => SCRIPT_ENDING.test(path) && isFile(path)),
    words: new Set(text.match(/[\w.+-]+/g)),
    namesTool: NAMES_TOOL.test(text),
    isDirect: STARTS_INSTALLED.test(text) || startsTool.test(command.replace(/(["'])[^"'$]*\1/g, '')),
    mayLink: /\b(ln|cp|rsync|clone|(hard)?link\w*)\b/.test(text),
    hasOnlyInlinePython: /\bpython3?( -\w+)* (-c?\s|<<)/.test(text) && !/\.py\b/.test(text),
  };
}
