import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readJsonFile, updateJsonFile } from '../../config/json-file.ts';
import { mcpFileFor, serverTableOf } from '../../config/mcp-servers.ts';
import { findPlaces, historyFile, ownSettingsFile, type Places, shortPath } from '../../config/places.ts';
import { asObject, isObject, type JsonObject } from '../../core/blocks.ts';
import { attempt } from '../../core/errors.ts';
import { entriesOf, foldersDownTo, readText } from '../../host/files.ts';
import { shortHash } from '../../host/hash.ts';
import { replacePrivate } from '../../host/private-files.ts';
import { conversationSteps, linesOf, transcriptsIn } from './conversations.ts';
import { readLines } from './transcript.ts';

/** One thing to bring over. */
export interface Step {
  kind: 'MCP server' | 'switched-off server' | 'memory file' | 'prompt' | 'conversation';
  /** Names it for the user. */
  origin: string;
  /** Where it stands for several. */
  count?: number;
  /** May return a remark. What it throws costs only this step. */
  run(): Promise<void> | string | void;
}

type Env = NodeJS.ProcessEnv;
type Note = (text: string) => void;

const MAX_PROMPTS = 1000;
/** Claude Code cuts a longer name, and adds a hash. */
const SLUG_LENGTH = 200;

const slugOf = (folder: string): string => folder.replace(/[^a-zA-Z0-9]/g, '-').slice(0, SLUG_LENGTH);

/** Finds what Claude Code has and mini-agent lacks. It changes nothing. `notes` say what stays behind. */
export function planImport(places: Places, env: Env): { steps: Step[]; notes: string[] } {
  const notes: string[] = [];
  const note: Note = (text) => notes.push(text);
  const statePath = join(env.CLAUDE_CONFIG_DIR ? places.claudeDir : places.home, '.claude.json');
  // The parser's message could quote a secret.
  const state = existsSync(statePath) ? attempt((): unknown => JSON.parse(readText(statePath))) : {};
  if (!isObject(state)) note(`${shortPath(places, statePath)} cannot be read as JSON, so no MCP server is brought.`);
  const { mcpServers, projects } = asObject(state);
  const roots = Object.keys(asObject(projects)).filter(isAbsolute);
  const parent = join(places.claudeDir, 'projects');
  const folders = entriesOf(parent).map(({ name }) => join(parent, name));
  const steps = [
    ...serverSteps(mcpFileFor(places, 'user'), mcpServers, 'everywhere', note),
    ...roots.flatMap((cwd) => projectServerSteps(findPlaces({ cwd, env }), asObject(asObject(projects)[cwd]), note)),
    ...folders.flatMap((folder) => memorySteps(folder, roots, env, note)),
    ...promptSteps(places, env),
    ...conversationSteps(places, folders, note),
  ];
  return { steps, notes };
}

function serverSteps(path: string, servers: unknown, where: string, note: Note): Step[] {
  return Object.entries(asObject(servers)).flatMap(([name, definition]) => {
    const { keys, servers: known } = serverTableOf(readJsonFile(path));
    const own = known[name];
    if (own && !isDeepStrictEqual(own, definition))
      note(`The MCP server ${name} (${where}) differs here, and stays as it is.`);
    if (own || !isObject(definition)) return [];
    const run = () => updateJsonFile(path, [...keys, name], (current) => current ?? definition);
    return { kind: 'MCP server', origin: `${name} (${where})`, run };
  });
}

function projectServerSteps(project: Places, { mcpServers, disabledMcpServers }: JsonObject, note: Note): Step[] {
  const path = ownSettingsFile(project, 'project');
  const switchedOff = [disabledMcpServers].flat().flatMap((name): Step[] => {
    if (typeof name !== 'string') return [];
    const rule = { serverName: name.startsWith('plugin:') ? name.replaceAll(':', '_') : name };
    if ([readJsonFile(path)?.deniedMcpServers].flat().some((known) => isDeepStrictEqual(known, rule))) return [];
    const run = () => updateJsonFile(path, ['deniedMcpServers'], (rules = []) => [...(rules as unknown[]), rule]);
    return [{ kind: 'switched-off server', origin: `${name} (in ${project.mainRoot})`, run }];
  });
  return [...serverSteps(mcpFileFor(project, 'local'), mcpServers, `in ${project.mainRoot}`, note), ...switchedOff];
}

/** A folder's name cannot be turned back into a path, so paths that are known are tried against it. */
function projectOf(folder: string, roots: string[]): string | undefined {
  const fits = (path: string): boolean => slugOf(path) === basename(folder).slice(0, SLUG_LENGTH);
  for (const path of transcriptsIn(folder)) {
    const cwd = attempt(() => readLines(linesOf(path)).cwd);
    if (cwd && fits(cwd)) return cwd;
  }
  const [root, rival] = new Set(roots.flatMap(foldersDownTo).filter(fits));
  return rival ? undefined : root;
}

function memorySteps(folder: string, roots: string[], env: Env, note: Note): Step[] {
  const source = join(folder, 'memory');
  const names = (attempt(() => readdirSync(source, { recursive: true, encoding: 'utf8' })) ?? []).filter((name) =>
    attempt(() => statSync(join(source, name)).isFile()),
  );
  if (names.length === 0) return [];
  const cwd = projectOf(folder, roots);
  if (!cwd) {
    note(`${source} stays behind, since nothing tells which project it belongs to.`);
    return [];
  }
  const { memoryDir, projectStateDir } = findPlaces({ cwd, env });
  // The hash of each file as it was copied, which tells whether it has been changed here since.
  const record = join(projectStateDir, 'imported-memory.json');
  const copied = attempt(() => readJsonFile(record)) ?? {};
  const hashOf = (path: string): string | undefined => attempt(() => shortHash(readFileSync(path)));
  return names.flatMap((name) => {
    const [from, to] = [join(source, name), join(memoryDir, name)];
    const own = hashOf(to);
    if (own && own === hashOf(from)) return [];
    if (existsSync(to) && (!own || own !== copied[name])) {
      note(`${to} differs from Claude Code's, and stays as it is.`);
      return [];
    }
    const run = (): Promise<void> => {
      if (hashOf(to) !== own) throw new Error(`${to} has just been changed here, and stays as it is.`);
      replacePrivate(to, readFileSync(from), statSync(from).mtime);
      return updateJsonFile(record, [name], () => hashOf(to));
    };
    return { kind: 'memory file', origin: from, run };
  });
}

/** They go before the prompts that were typed here. */
function promptSteps({ claudeDir }: Places, env: Env): Step[] {
  const fileFor = new Map<string, string>();
  const byFile = new Map<string, string[]>();
  for (const line of attempt(() => [...linesOf(join(claudeDir, 'history.jsonl'))]) ?? []) {
    const { display, project, pastedContents } = asObject(attempt((): unknown => JSON.parse(line.trim())));
    if (typeof display !== 'string' || typeof project !== 'string') continue;
    const text = display.replace(/\[Pasted text #(\d+)[^\]]*\]/g, (label, id: string) => {
      const { content } = asObject(asObject(pastedContents)[id]);
      return typeof content === 'string' ? content : label;
    });
    const path = fileFor.get(project) ?? historyFile(findPlaces({ cwd: project, env }));
    const lines = byFile.get(path) ?? [];
    lines.push(JSON.stringify(text));
    fileFor.set(project, path);
    byFile.set(path, lines);
  }
  return [...byFile].flatMap(([path, lines]) => {
    const own = (): string => attempt(() => readFileSync(path, 'utf8')) ?? '';
    const known = new Set(own().split('\n'));
    const added = [...new Set(lines.toReversed())]
      .slice(0, MAX_PROMPTS)
      .reverse()
      .filter((line) => !known.has(line));
    const run = (): void => replacePrivate(path, [...added, own()].join('\n'));
    return added.length > 0 ? { kind: 'prompt', origin: path, count: added.length, run } : [];
  });
}
