import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { oncePer } from '../core/once-per.ts';
import type { Skipped } from '../core/section.ts';
import { childPath, displayPath, foldersDownTo, isInside, realPath } from '../host/files.ts';
import { type Markdown, scanMarkdown } from './markdown.ts';
import { isUserFolder, type Places, resolveTyped, sharedMemoryDir } from './places.ts';
import type { Source } from './settings.ts';
import { BROKEN_LINK, isThere, NOT_A_FILE, type TextFile, type TextFiles } from './text-files.ts';
import { NEEDS_TRUST, type Trust } from './trust.ts';

/** The configuration, with the cwd and project root of the agent that looks. */
export type Where = Places & { sources: ReadonlySet<Source>; trust: Trust; files: TextFiles };

/** A place where instructions may be. */
export interface Candidate {
  path: string;
  scope: Source | 'managed';
  /** The folder that it speaks for. */
  folder: string;
  /** What its imports and links may not leave without trust. The user's own files have no bound. */
  bound?: string;
  isRule?: boolean;
  /** An AGENTS.md beside a CLAUDE.md. */
  shadowed?: boolean;
}

export interface Instruction {
  path: string;
  text: string;
  /** The file at the start of its chain of imports. */
  root: Candidate;
  importer?: string;
}

interface Gathered {
  instructions: Instruction[];
  skipped: Skipped[];
  unavailable: string[];
}

/** Why a file must stay out, if it must. `indirect`: it is reached by an import or a link. */
export type Refusal = (path: string, root: Candidate, indirect: boolean) => string | undefined;

const MAX_HOPS = 4;
const MAX_MENTIONS = 1000;
const MARKDOWN_NAME = /\.(?:md|mdc|mdx|markdown|txt)$/i;
const LOOKS_LIKE_A_PATH = /^(?:~|\.{0,2})\/|\.[a-z]\w*$/i;

/** Managed, user, then each folder from the file system's root down to the cwd. */
export function standingCandidates(where: Where): Candidate[] {
  const { managedDirs, claudeDir, stateDir, projectRoot: folder, mainRoot, cwd, sources } = where;
  const own = (scope: Candidate['scope'], place: string, rules: string): Candidate[] => [
    ...[`${place}/CLAUDE.md`].filter(isThere).map((path) => ({ path, scope, folder })),
    ...where.files.markdownUnder(`${place}/${rules}`).map((path) => ({ path, scope, folder, isRule: true })),
  ];
  // The way down to a worktree may lead through the main checkout, which has the same files.
  const hasCopy = ({ path }: Candidate): boolean =>
    !isInside(folder, path) && isInside(mainRoot, path) && existsSync(join(folder, relative(mainRoot, path)));
  const onTheWay = foldersDownTo(cwd).flatMap((passed) => candidatesIn(passed, where));
  return [
    ...managedDirs.flatMap((place) => own('managed', place, '.claude/rules')),
    ...(sources.has('user') ? [claudeDir, stateDir] : []).flatMap((place) => own('user', place, 'rules')),
    ...(mainRoot === folder ? onTheWay : onTheWay.filter((candidate) => !hasCopy(candidate))),
  ];
}

/** One project folder's files. The user's own are never among them, wherever the folder is. */
export function candidatesIn(folder: string, where: Where): Candidate[] {
  const { sources, projectRoot, userFolders, home } = where;
  if (!sources.has('project') && !sources.has('local')) return [];
  if (userFolders.includes(folder) || (!sources.has('user') && folder !== projectRoot && folder === realPath(home)))
    return [];
  const existing = (...names: string[]): string[] => names.map((name) => childPath(folder, name)).filter(isThere);
  const bound = folder.length < projectRoot.length ? folder : projectRoot;
  const found = (scope: Source, paths: string[], more?: Partial<Candidate>): Candidate[] =>
    sources.has(scope) ? paths.map((path) => ({ path, scope, folder, bound, ...more })) : [];
  const dotFolder = existing('.claude').find((path) => !isUserFolder(where, path));
  const named = (name: string): string[] => (dotFolder ? existing(name, `.claude/${name}`) : existing(name));
  const claudeFiles = named('CLAUDE.md');
  return [
    ...found('project', claudeFiles),
    ...found('project', named('AGENTS.md'), { shadowed: claudeFiles.length > 0 }),
    ...found('project', dotFolder ? where.files.markdownUnder(`${dotFolder}/rules`) : [], { isRule: true }),
    ...found('local', existing('CLAUDE.local.md')),
  ];
}

const isFile = (file: TextFile | undefined): boolean => file !== undefined && file.problem !== NOT_A_FILE;
const markdownOf = oncePer((file: TextFile): Markdown => scanMarkdown(file.text));

/** Reads the candidates and all that they import, each file once, an import after its importer. */
export function gather(candidates: readonly Candidate[], where: Where, refuse?: Refusal): Gathered {
  const { files } = where;
  const found: Gathered = { instructions: [], skipped: [], unavailable: [] };
  const loaded = new Set<string>();

  function objectionTo(path: string, file: TextFile, root: Candidate, importer?: string): Skipped | undefined {
    const indirect = importer !== undefined || file.real !== path;
    const refusal = refuse?.(path, root, indirect);
    if (refusal) return { path, reason: refusal };
    const leaves = indirect && root.bound && !isInside(root.bound, file.real);
    if (leaves && !where.trust.allowsPath(importer ?? path, path)) {
      // Those on the way to the cwd are in the notice at the start.
      return { path, reason: NEEDS_TRUST, needsFix: !isInside(root.folder, where.cwd) };
    }
    if (!file.problem) return undefined;
    found.unavailable.push(path);
    return { path, reason: file.problem, needsFix: true };
  }

  function follow(names: string[], importer: string, file: TextFile, root: Candidate, hops: number): void {
    // The author of a linked file may think of either of its folders.
    const bases = [...new Set([dirname(file.real), dirname(importer)])];
    const targets = names.flatMap((name) => bases.map((base) => resolveTyped(base, where.home, name)));
    const target = targets.find((possible) => isFile(files.read(possible)));
    if (target) return load(target, root, hops, importer);
    const [name = '', path = ''] = [names[0], targets[0]];
    // An import from the home folder is how a shared file offers an optional personal one.
    const needsFix = /^[^~].*\.md$/.test(name);
    const reason = `${displayPath(where.cwd, importer)} imports it, but there is no such file`;
    if (LOOKS_LIKE_A_PATH.test(name)) found.skipped.push({ path, reason, needsFix });
  }

  function load(path: string, root: Candidate, hops: number, importer?: string): void {
    const file = files.read(path);
    if (!file) return void found.skipped.push({ path, reason: BROKEN_LINK, needsFix: true });
    if (loaded.has(file.real)) return;
    const objection =
      hops > MAX_HOPS
        ? { path, reason: `it is more than ${MAX_HOPS} imports deep`, needsFix: true }
        : objectionTo(path, file, root, importer);
    if (objection) return void found.skipped.push(objection);
    loaded.add(file.real);
    const { text, mentions } = MARKDOWN_NAME.test(path) ? markdownOf(file) : { text: file.text, mentions: [] };
    found.instructions.push({ path, text, root, importer });
    if (mentions.length > MAX_MENTIONS) {
      found.skipped.push({ path: `${path}, in part`, reason: `only ${MAX_MENTIONS} @ words count as imports` });
    }
    for (const names of mentions.slice(0, MAX_MENTIONS)) follow(names, path, file, root, hops + 1);
  }

  for (const candidate of candidates) if (!candidate.shadowed) load(candidate.path, candidate, 0);
  for (const { path, shadowed } of candidates) {
    if (shadowed && !loaded.has(realPath(path))) found.skipped.push({ path, reason: 'CLAUDE.md is read in its place' });
  }
  const paths = new Set(found.instructions.map(({ path }) => path));
  return { ...found, skipped: found.skipped.filter(({ path }) => !paths.has(path)) };
}

/** Asks `trust` about each import and link that leaves the project, so that the user can be asked at the start. */
export function surveyInstructions(config: Where & { memory: { shared: boolean } }): void {
  const fromProject = standingCandidates(config).filter(({ bound }) => bound);
  gather(fromProject, config);
  if (!config.memory.shared) return;
  for (const path of config.files.markdownUnder(sharedMemoryDir(config))) config.trust.allowsPath(path);
}
