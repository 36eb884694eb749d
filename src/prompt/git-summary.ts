import { join } from 'node:path';
import say from '../../prompts/sections.md';
import { within } from '../core/abort.ts';
import type { Item } from '../core/section.ts';
import { clip, printable } from '../core/text.ts';
import { stampOf } from '../host/files.ts';
import { filtersOf, type Repository, readGit } from '../host/git.ts';
import { gitFolderOf } from '../host/git-folders.ts';

export const GIT_IDS = ['git branch', 'git status', 'git commits'];

const PATIENCE_MS = 750;
/** Once git has proved slow here, waiting in full at every turn would gain nothing. */
const SHORT_PATIENCE_MS = 50;
const MAX_OUTPUT = 256 * 1024;
const MAX_CHANGES = 15;

const STATUS = 'status --porcelain --branch --no-renames --untracked-files=normal --ignore-submodules=all'.split(' ');
const LOG = ['log', '-3', '--format=%h %s', '--no-color', '--encoding=UTF-8'];

/** Asks git at each user turn and when HEAD moves. An answer that comes late is given at a later step. */
export function gitSummary(root: string, env: Record<string, string>): (newTurn: boolean) => Promise<Item[]> {
  const repository = { root, env, maxOutput: MAX_OUTPUT };
  const head = join(gitFolderOf(root), 'HEAD');
  let headStamp = '';
  let status: Item[] = [];
  let commits: Item[] = [];
  let asking = false;
  let patience = PATIENCE_MS;

  async function ask(): Promise<void> {
    const startedAt = Date.now();
    [asking, status, commits] = [true, [], []];
    await Promise.allSettled([
      readGit(repository, STATUS).then(
        async (output) => (status = output ? await statusItems(repository, output) : []),
      ),
      readGit(repository, LOG).then((output) => (commits = output ? [commitsItem(output)] : [])),
    ]);
    patience = Date.now() - startedAt > PATIENCE_MS ? SHORT_PATIENCE_MS : PATIENCE_MS;
    asking = false;
  }

  return async (newTurn) => {
    const stamp = stampOf(head);
    if (!asking && (newTurn || stamp !== headStamp)) {
      headStamp = stamp;
      await within(patience, ask());
    }
    return [...status, ...commits];
  };
}

const linesOf = (output: string): string[] => output.split('\n').slice(0, -1);
const plainLine = (line: string): string => clip(printable(line), 100);

const modifiedIn = (line: string): string | undefined => /^.M "?(.*?)"?$/.exec(line)?.[1];

/** Those among the modified files that git could not compare, since their filter is the repository's program. */
async function unsureAmong(repository: Repository, lines: string[]): Promise<string[]> {
  const names = lines.flatMap((line) => modifiedIn(line) ?? []);
  const skipped = names.length > 0 ? (await filtersOf(repository)).filter(({ isUsers }) => !isUsers) : [];
  if (skipped.length === 0) return [];
  const found = `\0${await readGit(repository, ['check-attr', '-z', 'filter', '--', ...names])}`;
  return names.filter((path) => skipped.some(({ name }) => found.includes(`\0${path}\0filter\0${name}\0`)));
}

async function statusItems(repository: Repository, output: string): Promise<Item[]> {
  const [heading = '', ...changes] = linesOf(output);
  const shown = changes.slice(0, MAX_CHANGES);
  const unsure = await unsureAmong(repository, shown);
  const lines = shown.map((line) =>
    unsure.includes(modifiedIn(line) ?? '') ? say('git-unsure', { line: plainLine(line) }) : plainLine(line),
  );
  const left = changes.length - lines.length;
  if (left > 0) lines.push(say('more', { count: output.length < MAX_OUTPUT ? left : `Over ${left}` }));
  const branch = plainLine(heading.slice('## '.length).replace('HEAD (no branch)', 'detached HEAD'));
  const status = say(lines.length ? 'git-status' : 'git-clean', { lines: lines.join('\n') });
  return [
    { id: 'git branch', origin: 'git', text: say('git-branch', { branch }) },
    { id: 'git status', origin: 'git', text: status },
  ];
}

function commitsItem(output: string): Item {
  const lines = linesOf(output).map(plainLine).join('\n');
  return { id: 'git commits', origin: 'git', text: say('git-commits', { lines }) };
}
