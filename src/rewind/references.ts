import { basename, join } from 'node:path';
import { counted, oneLine, shellWord } from '../core/text.ts';
import { childrenOf, entriesOf, readIfOrdinary, stampOf } from '../host/files.ts';
import { autostashFilesOf, commonFolderOf, gitFolderOf, pendingAutostash } from '../host/git-folders.ts';
import { describeGit, type GitChange, gitCommand, headChangeIn } from './history.ts';
import type { Checkpoint } from './journal.ts';
import { onlyStagedIn } from './staged.ts';

// Git keeps no log of a deleted branch, tag or stash, and nobody looks in another branch's. So the checkpoints keep one.

/** By full name, the ids before and after; empty where there is none. A stash is named `stash/<id>`, and has a message. */
export type ReferenceChanges = Record<string, [before: string, after: string, message?: string]>;

const LISTS = ['packed-refs', 'logs/refs/stash'];
const MAX_SHOWN = 20;

/** The branches, tags and stashes of one repository. */
export class References {
  readonly #git: string;
  /** What changes when one of them does. */
  #stamps = new Map<string, string>();
  #ids = new Map<string, string>();
  /** Of the stashes, also those that are gone. */
  readonly #messages = new Map<string, string>();

  constructor(readonly root: string) {
    this.#git = commonFolderOf(root);
    this.#read();
  }

  /** As of the last look. Empty before the first commit, and undefined where git keeps its references in a table. */
  commitAt(head: string): string | undefined {
    if (/^[\da-f]+$/.test(head)) return head;
    return head === 'refs/heads/.invalid' ? undefined : (this.#ids.get(head) ?? '');
  }

  /** Since the last look. A rename may have replaced a branch with the same commit, so its `newNames` always count. */
  look(newNames: string[]): ReferenceChanges {
    if ([...this.#stamps].every(([path, stamp]) => stampOf(path) === stamp)) return {};
    const earlier = this.#ids;
    this.#read();
    const changes: ReferenceChanges = {};
    const others = this.#ofOtherWorktrees();
    for (const name of new Set([...earlier.keys(), ...this.#ids.keys()])) {
      const [before = '', after = ''] = [earlier.get(name), this.#ids.get(name)];
      if ((before !== after || newNames.includes(name)) && !others.includes(name))
        changes[name] = [before, after, this.#messages.get(name) ?? ''];
    }
    return changes;
  }

  /** Git lets no command here change these branches, so whoever works there did. */
  #ofOtherWorktrees(): string[] {
    const folders = [this.#git, ...childrenOf(join(this.#git, 'worktrees'))];
    return folders
      .filter((folder) => folder !== gitFolderOf(this.root))
      .flatMap((folder) => readIfOrdinary(join(folder, 'HEAD'))?.match(/refs\/.+/) ?? []);
  }

  #read(): void {
    const lists = LISTS.map((name) => join(this.#git, name));
    this.#stamps = new Map([...lists, ...autostashFilesOf(this.root)].map((path) => [path, stampOf(path)]));
    this.#ids = new Map();
    const [packed = '', stashes = ''] = lists.map((path) => readIfOrdinary(path));
    for (const [, id = '', name = ''] of packed.matchAll(/^([\da-f]+) (refs\/(?:heads|tags)\/.+)/gm))
      this.#ids.set(name, id);
    for (const [, id = '', message = ''] of stashes.matchAll(/^[\da-f]+ ([\da-f]+) [^\t\n]*\t?(.*)/gm))
      this.#addStash(id, message);
    const autostash = pendingAutostash(this.root);
    if (autostash) this.#addStash(autostash, 'autostash');
    for (const folder of ['refs/heads', 'refs/tags']) this.#readFolder(folder);
  }

  #addStash(id: string, message: string): void {
    this.#ids.set(`stash/${id}`, id);
    this.#messages.set(`stash/${id}`, message);
  }

  #readFolder(folder: string): void {
    this.#stamps.set(join(this.#git, folder), stampOf(join(this.#git, folder)));
    for (const entry of entriesOf(join(this.#git, folder))) {
      const name = `${folder}/${entry.name}`;
      const id = entry.isFile() && !name.endsWith('.lock') && readIfOrdinary(join(this.#git, name))?.trim();
      if (entry.isDirectory()) this.#readFolder(name);
      else if (id && /^[\da-f]+$/.test(id)) this.#ids.set(name, id);
    }
  }
}

/** What the checkpoints hold on one repository. */
type Records = Pick<Checkpoint, 'git' | 'references'>[];

/** The main one comes first, without a root. */
function byRepository(checkpoints: Checkpoint[]): { root?: string; records: Records; moves: GitChange[] }[] {
  const roots = new Set(checkpoints.flatMap(({ others = {} }) => Object.keys(others)));
  return [undefined, ...roots].map((root) => {
    const records = root ? checkpoints.flatMap(({ others }) => others?.[root] ?? []) : checkpoints;
    return { root, records, moves: records.flatMap(({ git }) => git ?? []) };
  });
}

interface Loss {
  deed: 'dropped' | 'moved' | 'renamed';
  label: string;
  /** Git's arguments that bring it back, after HEAD's way back. Absent where that has done it. */
  step?: string;
}

/** The references that were there at first and are gone or elsewhere at last. */
function lossesIn(records: Records, moves: GitChange[]): Loss[] {
  const overall = new Map<string, ReferenceChanges[string]>();
  for (const [name, [before, after, message]] of records.flatMap(({ references = {} }) => Object.entries(references)))
    overall.set(name, [overall.get(name)?.[0] ?? before, after, message]);
  const { wayBack, renamed } = headChangeIn(moves);
  const isTakenBack = wayBack.length > 0 && moves.some(({ ids }) => ids);
  return [...overall].flatMap(([name, [before, after, message]]): Loss | [] => {
    const isFirstBranch = name === moves[0]?.heads[0];
    // Renaming it back leaves nothing under its new name.
    const found = isTakenBack && name === renamed ? '' : after;
    if (!before || before === found || (after && isFirstBranch)) return [];
    const id = before.slice(0, 12);
    if (name.startsWith('stash/'))
      return { deed: 'dropped', label: `stash ${id}`, step: `stash store ${messageFlag(message)}${id}` };
    const label = name.replace('refs/heads/', 'branch ').replace('refs/tags/', 'tag ');
    if (isFirstBranch && isTakenBack) return { deed: renamed ? 'renamed' : 'dropped', label };
    // With what it should find there, so that it overwrites nothing newer.
    const step = `update-ref ${shellWord(name)} ${id} ${found.slice(0, 12) || "''"}`;
    return { deed: found ? 'moved' : 'dropped', label, step };
  });
}

const messageFlag = (message?: string): string => (message ? `-m ${shellWord(message.replace(/\p{Cc}/gu, ' '))} ` : '');
const nameOf = (root: string): string => oneLine(basename(root), 80);

/** For a turn's summary. */
export function changedIn(checkpoints: Checkpoint[]): { deed: string; label: string }[] {
  const references = byRepository(checkpoints).flatMap(({ root, records, moves }) =>
    lossesIn(records, moves).map(({ deed, label }) => ({ deed, label: root ? `${label} in ${nameOf(root)}` : label })),
  );
  return [...references, ...onlyStagedIn(checkpoints, []).map(({ label }) => ({ deed: 'replaced', label }))];
}

function describeLosses(losses: Loss[], root?: string): string[] {
  const lines = losses.flatMap(({ deed, label, step }) => {
    const way = step ? `To bring it back: ${gitCommand([step], root)}` : 'The command above brings it back.';
    return deed === 'renamed' ? [] : `Git ${deed} ${label}. ${way}`;
  });
  const more = `It changed ${lines.length - MAX_SHOWN} more, which the conversation's checkpoints list.`;
  return lines.length > MAX_SHOWN ? [...lines.slice(0, MAX_SHOWN), more] : lines;
}

/** All that git did but for the main repository's HEAD. The commands are to be run in this order, after that one's. */
export function describeReferences(checkpoints: Checkpoint[], stale: string[]): string[] {
  const repositories = byRepository(checkpoints);
  const reset = repositories.flatMap(({ moves }) =>
    headChangeIn(moves).wayBack.some((step) => step.startsWith('reset')) ? (moves[0]?.root ?? []) : [],
  );
  return [
    ...checkpoints
      .flatMap(({ commits = {} }) => Object.entries(commits))
      .map(([root, count]) => `In ${nameOf(root)}: Git made ${counted(count, 'commit')}.`),
    ...repositories.flatMap(({ root, records, moves }) => {
      const losses = describeLosses(lossesIn(records, moves), root);
      return root
        ? [...describeGit(moves, stale, root), ...losses].map((line) => `In ${nameOf(root)}: ${line}`)
        : losses;
    }),
    ...onlyStagedIn(checkpoints, reset).map(
      ({ root, label, step }) => `Only git's index held ${label}. To bring it back: ${gitCommand([step], root)}`,
    ),
  ];
}
