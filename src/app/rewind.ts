import say from '../../prompts/rewind.md';
import type { Places } from '../config/places.ts';
import type { JobInfo } from '../core/background.ts';
import type { Chain, Entry, Log } from '../core/entry.ts';
import { attempt } from '../core/errors.ts';
import type { Emit } from '../core/event.ts';
import type { Gate } from '../core/permission.ts';
import { oneLine, reminderPart } from '../core/text.ts';
import type { Hook } from '../hooks/list.ts';
import { displayPath, statOf } from '../host/files.ts';
import { staleFilesOf } from '../host/sandbox/stale.ts';
import { repairUnchecked } from '../host/sandbox/unchecked.ts';
import { folderOf as sandboxFolderOf } from '../host/sandbox/view.ts';
import { neverCopied } from '../permissions/never-copied.ts';
import { type Checkpoints, createCheckpoints } from '../rewind/checkpoints.ts';
import { listPaths } from '../rewind/describe.ts';
import { type Checkpoint, Journal } from '../rewind/journal.ts';
import { emptyPlan, type Plan, planFiles } from '../rewind/plan.ts';
import { type Outcome, restore } from '../rewind/restore.ts';
import type { Site } from '../rewind/site.ts';
import { OpenTurn } from '../rewind/turn.ts';
import { withoutCheckpoints } from '../rewind/unstored.ts';
import { followedFrom } from '../rewind/way-back.ts';
import { readHeader } from '../session/format.ts';
import { type Conversation, isPrompt } from '../session/log.ts';
import { folderOf } from '../session/log-file.ts';
import { cacheFolder } from '../session/stored.ts';

const REWIND_KEY = 'rewind';

/** The first entry of the branch that a rewind starts. */
interface Marker {
  /** The last entry of the branch that it left. */
  from: string | null;
  /** Of its checkpoint. */
  time: number;
  /** The time of the point that it went back to. */
  since?: number;
  undo?: boolean;
  /** Of an undo: it also took back later turns or somebody's edits, so it can be undone in turn. */
  tookMore?: boolean;
  /** The time of the point that it went back to, if it left conflicts. */
  unfinishedSince?: number;
}

/** A moment to go back to: just before a prompt, or just before a rewind. */
export interface Point {
  /** The entry that stands for it. */
  uuid: string;
  /** Absent for a rewind. */
  prompt?: string;
  /** The entry to go on from. */
  head: string | null;
  /** The checkpoints from this time on are taken back. */
  time: number;
  /** Of a rewind: it took back the checkpoints from this time on. */
  since?: number;
  /** The rewind whose conflicts this takes back. */
  finishes?: Marker;
}

export interface Choice {
  conversation: boolean;
  files: boolean;
  /** Also restores the files that somebody else has edited. */
  force?: boolean;
}

function siteOf({ cwd, home, stateDir }: Places, logPath: string): Site {
  return { cwd, home, stateDir, folder: folderOf(logPath), cache: cacheFolder({ cwd, stateDir }) };
}

/** Puts back what a killed run's command has destroyed of git's data, and says so. */
export function repairAfterKill(places: Places): string[] {
  return repairUnchecked(sandboxFolderOf(places)).map(
    (folder) => `A command of a killed run destroyed part of ${displayPath(places.cwd, folder)}. It has been put back.`,
  );
}

export function journalOf(logPath: string): Journal {
  return new Journal(folderOf(logPath));
}

/** What the checkpoints need to know of a run, as it is at each call. */
interface Surroundings {
  gate: Gate;
  emit: Emit;
  hooks(): readonly Hook[];
  jobs(): readonly JobInfo[];
}

export function checkpointsFor(
  places: Places & { childEnv: Record<string, string> },
  log: Log,
  { gate, emit, hooks, jobs }: Surroundings,
): Checkpoints {
  if (!log.path) return withoutCheckpoints(places.childEnv);
  return createCheckpoints({
    site: siteOf(places, log.path),
    folders: () => gate.directories,
    secrets: () => neverCopied(places, gate.rules),
    hasLateHooks: () => hooks().some(({ event, off }) => !off && /^(PostToolUse|Stop|SubagentStop)/.test(event)),
    hasBackgroundCommand: () => jobs().some(({ kind }) => kind === 'command'),
    warn: (text) => emit({ type: 'notice', level: 'warning', text }),
  });
}

/** The rest of the last rewind, if that left conflicts and no prompt has followed it. */
export function unfinishedIn(chain: Chain): Point | undefined {
  const entry = chain.findLast((entry) => isPrompt(entry) || markerOf(entry));
  const marker = entry && markerOf(entry);
  if (!entry || marker?.unfinishedSince === undefined) return undefined;
  return {
    uuid: `rest of ${entry.uuid}`,
    head: chain.at(-1)?.uuid ?? null,
    time: marker.unfinishedSince,
    finishes: marker,
  };
}

function markerOf(entry: Entry): Marker | undefined {
  return entry.type === 'state' && entry.key === REWIND_KEY ? (entry.value as Marker) : undefined;
}

/** Newest first. */
export function pointsIn(chain: Chain): Point[] {
  const points: Point[] = [];
  let lastActive = 0;
  for (const entry of chain) {
    const { uuid, parent } = entry;
    const time = Date.parse(entry.time);
    const marker = markerOf(entry);
    const isListed = points.some(({ prompt, time }) => prompt === undefined && time === marker?.time);
    if (marker && (!marker.undo || marker.tookMore) && !isListed)
      points.push({ uuid, head: marker.from, time: marker.time, since: marker.since });
    if (isPrompt(entry)) {
      const prompt = entry.typed ?? '';
      // A skill runs its shell lines, or its own subagent, before its prompt is logged.
      points.push({ uuid, prompt, head: parent, time: prompt.startsWith('/') ? lastActive + 1 : time });
    }
    if (marker || entry.type === 'assistant' || (entry.type === 'user' && entry.kind === 'result')) lastActive = time;
  }
  return points.reverse();
}

/** A line for each turn that going back to `point` takes with it, but its own. */
export function laterTurns(chain: Chain, point: Point): string[] {
  const points = pointsIn(chain);
  const index = points.findIndex(({ uuid }) => uuid === point.uuid);
  // The rest of a rewind is not among them.
  const later = index < 0 ? [] : points.slice(0, index);
  return later.flatMap(({ prompt }) => (prompt === undefined ? [] : `This also takes back "${oneLine(prompt, 70)}"`));
}

/** The folder in which a conversation began, if nothing or a newer one has its name now. */
function goneFolderOf(logPath: string, cwd: string): string | undefined {
  const header = attempt(() => readHeader(logPath));
  if (!header?.cwd || header.cwd === cwd) return undefined;
  return (statOf(header.cwd)?.birthtimeMs ?? Infinity) > Date.parse(header.time) ? header.cwd : undefined;
}

/** The caller holds the conversation's lock, and no turn is open. */
export async function planRewind(
  places: Places,
  log: Conversation,
  { time, since }: Pick<Point, 'time' | 'since'>,
): Promise<Plan> {
  const { path } = log;
  if (!path) return emptyPlan();
  // A fork gets its checkpoints when it is stored.
  if (log.chain.some(isPrompt)) log.store();
  await new OpenTurn(siteOf(places, path), () => neverCopied(places, [])).recover();
  const plan = planFiles(journalOf(path), time, goneFolderOf(path, places.cwd));
  const rewound = journalOf(path)
    .since(since ?? Infinity)
    .filter((checkpoint) => checkpoint.time < time);
  return {
    ...plan,
    followed: followedFrom(places.cwd, notYetRewound(rewound, log.entries)),
    stale: await staleFilesOf(places).marked(),
  };
}

/** Without those that a rewind among them had taken back. */
function notYetRewound(checkpoints: Checkpoint[], entries: Chain): Checkpoint[] {
  const markers = entries.flatMap((entry) => markerOf(entry) ?? []);
  const standing: Checkpoint[] = [];
  let end = Infinity;
  for (const checkpoint of checkpoints.toReversed()) {
    if (checkpoint.time >= end) continue;
    standing.push(checkpoint);
    if (checkpoint.isRewind) end = markers.find(({ time }) => time === checkpoint.time)?.since ?? end;
  }
  return standing.reverse();
}

function markerFor(chain: Chain, point: Point, plan: Plan, { files, force }: Choice, time: number): Marker {
  const hasConflicts = files && plan.steps.some(({ conflict }) => conflict);
  // One undo takes back a rewind together with its rest.
  const marker: Marker = {
    ...(point.finishes ?? {
      from: chain.at(-1)?.uuid ?? null,
      time,
      since: point.time,
      undo: point.prompt === undefined || undefined,
    }),
    unfinishedSince: hasConflicts && !force ? point.time : undefined,
  };
  if (marker.undo && ((hasConflicts && force) || laterTurns(chain, point).length > 0)) marker.tookMore = true;
  return marker;
}

export async function rewind(
  { cwd }: Places,
  log: Conversation,
  point: Point,
  plan: Plan,
  choice: Choice,
): Promise<Outcome & { tookConversation: boolean; canBeUndone: boolean }> {
  const { conversation, files, force = false } = choice;
  const journal = journalOf(log.path ?? '');
  const [from, time] = [log.chain.at(-1)?.uuid ?? null, journal.freeTime(Date.now())];
  const marker = markerFor(log.chain, point, plan, choice, time);
  const lastPrompt = log.chain.findLast(isPrompt)?.uuid;
  // First, so that a rewind which is killed halfway can be undone.
  log.branch(conversation ? point.head : from, { type: 'state', key: REWIND_KEY, value: marker });
  const outcome = await restore(journal, files ? plan : emptyPlan(), force, time);

  // Where the files and the conversation part ways, the model would otherwise trust a wrong picture.
  const done = new Set(outcome.done);
  const surprising = plan.steps.filter((step) => done.has(step) !== conversation);
  const paths = surprising
    .filter(({ now, to }) => now.kind !== 'folder' && to.kind !== 'folder')
    .map(({ path }) => path)
    .concat(conversation ? [...plan.kept.keys()] : []);
  if (paths.length > 0) {
    const text = say(conversation ? 'files-kept' : 'files-restored', { paths: listPaths(cwd, paths) });
    const part = reminderPart({ section: 'conversation', origin: 'prompts/rewind.md', text });
    log.append({ type: 'user', kind: 'reminder', parts: [part] });
  }
  // The undo of a rewind of files alone returns to the same turn.
  const tookConversation = log.chain.findLast(isPrompt)?.uuid !== lastPrompt;
  return { ...outcome, tookConversation, canBeUndone: !marker.undo || Boolean(marker.tookMore) };
}
