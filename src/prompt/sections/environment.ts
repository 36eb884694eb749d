import { dirname, join } from 'node:path';
import say from '../../../prompts/sections.md';
import { knownFilesOf } from '../../core/chain.ts';
import type { Item, Section, SectionContext } from '../../core/section.ts';
import { clip, printable } from '../../core/text.ts';
import {
  displayPath,
  entriesOf,
  findRepositoryRoot,
  GONE,
  isDirectory,
  readIfOrdinary,
  sameContent,
  stampOf,
} from '../../host/files.ts';
import { GIT_IDS, gitSummary } from '../git-summary.ts';
import { firstLines, offers } from '../listing.ts';

/** Each user turn checks every file that the model knows; a step within it checks the latest ones. */
const FILES_PER_STEP = 20;
const BLOCK_BYTES = 4000;
const LISTED_FILES = 30;

/** One item a line, so that a change is told without the rest. */
export function environmentSection(): Section {
  let repository: { root: string; summary: ReturnType<typeof gitSummary> } | undefined;
  return {
    name: 'environment',
    async look(context) {
      const { cwd } = context.workspace;
      const root = context.newTurn || !repository ? findRepositoryRoot(cwd) : repository.root;
      if (root !== repository?.root)
        repository = root ? { root, summary: gitSummary(root, context.workspace.env) } : undefined;
      const rootItem = { id: 'git root', origin: 'git', text: root && root !== cwd ? say('git-root', { root }) : '' };
      const git = (await repository?.summary(context.newTurn)) ?? [];
      return {
        items: [
          ...factsOf(context),
          ...shellItem(context),
          ...filesItem(context),
          rootItem,
          ...git,
          ...emptySubmodules(root),
        ],
        unavailable: ['files', ...(root ? GIT_IDS : [])],
        news: changedFiles(context),
      };
    },
    arrange(items) {
      const origins = [...new Set(items.map(({ origin }) => origin))];
      const lines = items.map(({ text }) => text);
      return origins.length > 0 ? [{ origin: origins.join(', '), text: firstLines(lines, BLOCK_BYTES) }] : [];
    },
  };
}

/** Spares a first step of looking around: all of a small project's files, or else its top level. Told once. */
function filesItem({ workspace: { cwd }, told, tools, canRead }: SectionContext): Item[] {
  if (told.cwd || !offers(tools, 'Glob')) return [];
  const namesIn = (folder: string): string[] =>
    entriesOf(join(cwd, folder))
      .filter(({ name }) => !/^\.|^node_modules$/.test(name))
      .slice(0, LISTED_FILES + 1)
      .map((entry) => folder + entry.name + (entry.isDirectory() ? '/' : ''));
  const isReadable = (name: string): boolean => canRead(join(cwd, name));
  const top = namesIn('').filter(isReadable);
  const all = [...top];
  for (const name of all)
    if (name.endsWith('/') && all.length <= LISTED_FILES && isReadable(name)) all.push(...namesIn(name));
  const shown = all.length > LISTED_FILES ? top : all.filter((name) => !name.endsWith('/') && isReadable(name));
  if (shown.length === 0 || shown.length > LISTED_FILES) return [];
  return [{ id: 'files', origin: 'this run', text: say('files', { names: printable(shown.sort().join(', ')) }) }];
}

function factsOf({ workspace, model, mode, tools }: SectionContext): Item[] {
  const planPhrase = offers(tools, 'ExitPlanMode') ? 'plan-mode' : 'read-only-mode';
  const facts = {
    date: say('date', { date: localDate(new Date()) }),
    cwd: say('cwd', { cwd: workspace.cwd }),
    platform: say('platform', { platform: process.platform }),
    model: say('model', { model: model.id }),
    mode: say(mode === 'plan' ? planPhrase : 'mode', { mode }),
  };
  return Object.entries(facts).map(([id, text]) => ({ id, origin: 'this run', text }));
}

/** Once the shell has moved. The result of the command that moved it usually counts as having told this. */
function shellItem({ workspace: { cwd, shellCwd }, told }: SectionContext): Item[] {
  const item = { id: 'shell', origin: 'this run', text: say('shell', { cwd: shellCwd }), version: shellCwd };
  return shellCwd !== cwd || told.shell ? [item] : [];
}

/** As in a new worktree or clone. */
function emptySubmodules(root: string | undefined): Item[] {
  if (!root) return [];
  const paths = readIfOrdinary(join(root, '.gitmodules'))
    ?.match(/(?<=^[ \t]{0,8}path ?= ?)\S.*/gm)
    ?.filter((path) => isDirectory(join(root, path)) && entriesOf(join(root, path)).length === 0);
  if (!paths?.length) return [];
  return [{ id: 'submodules', origin: 'git', text: say('empty-submodules', { paths: clip(paths.join(', '), 300) }) }];
}

function localDate(now: Date): string {
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/** Told once for each reading of a file. Its stamp stays as it was, so Write still needs a fresh read. */
function changedFiles({ chain, newTurn, workspace }: SectionContext): Item[] {
  return [...knownFilesOf(chain)].slice(newTurn ? 0 : -FILES_PER_STEP).flatMap(([path, known]) => {
    const stamp = stampOf(path);
    if (sameContent(stamp, known) || dirname(path) === workspace.outputDir) return [];
    const phrase = stamp === GONE ? 'file-deleted' : 'file-changed';
    const text = say(phrase, { path: displayPath(workspace.cwd, path) });
    return { id: path, origin: 'changed files', text, version: `${phrase} ${known}` };
  });
}
