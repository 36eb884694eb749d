import say from '../../prompts/rewind.md';
import type { Places } from '../config/places.ts';
import type { Chain, Log } from '../core/entry.ts';
import type { Emit } from '../core/event.ts';
import type { Gate } from '../core/permission.ts';
import { reminderPart } from '../core/text.ts';
import { type Checkpoints, createCheckpoints } from '../rewind/checkpoints.ts';
import { listPaths } from '../rewind/describe.ts';
import { Journal } from '../rewind/journal.ts';
import { type Plan, planFiles } from '../rewind/plan.ts';
import { type Outcome, type Restored, restore } from '../rewind/restore.ts';
import type { Site } from '../rewind/site.ts';
import { recoverTurn } from '../rewind/turn.ts';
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
  undo?: boolean;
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

export function journalOf(logPath: string): Journal {
  return new Journal(folderOf(logPath));
}

export function checkpointsFor(places: Places, log: Log, gate: Gate, emit: Emit): Checkpoints {
  return createCheckpoints({
    site: log.path ? siteOf(places, log.path) : undefined,
    folders: () => gate.directories,
    latestPrompt: () => log.chain.findLast(isPrompt)?.uuid,
    warn: (text) => emit({ type: 'notice', level: 'warning', text }),
  });
}

/** Newest first. */
export function pointsIn(chain: Chain): Point[] {
  const points: Point[] = [];
  let lastActive = 0;
  for (const entry of chain) {
    const { uuid, parent } = entry;
    const time = Date.parse(entry.time);
    const marker = entry.type === 'state' && entry.key === REWIND_KEY ? (entry.value as Marker) : undefined;
    if (marker && !marker.undo) points.push({ uuid, head: marker.from, time: marker.time });
    if (isPrompt(entry)) {
      const prompt = entry.typed ?? '';
      // A skill runs its shell lines, or its own subagent, before its prompt is logged.
      points.push({ uuid, prompt, head: parent, time: prompt.startsWith('/') ? lastActive + 1 : time });
    }
    if (marker || entry.type === 'assistant' || (entry.type === 'user' && entry.kind === 'result')) lastActive = time;
  }
  return points.reverse();
}

/** The caller holds the conversation's lock, and no turn is open. */
export async function planRewind(places: Places, log: Conversation, since: number): Promise<Plan> {
  if (!log.path) return { steps: [], blocked: [], checkpoints: [] };
  // A fork gets its checkpoints when it is stored.
  if (log.chain.some(isPrompt)) log.store();
  await recoverTurn(siteOf(places, log.path));
  return planFiles(journalOf(log.path), since);
}

export function rewind({ cwd }: Places, log: Conversation, point: Point, plan: Plan, choice: Choice): Outcome {
  const from = log.chain.at(-1)?.uuid ?? null;
  const marker: Marker = { from, time: Date.now(), undo: point.prompt === undefined || undefined };
  // First, so that a rewind which is killed halfway can be undone.
  log.branch(choice.conversation ? point.head : from, { type: 'state', key: REWIND_KEY, value: marker });
  const wanted = choice.files ? plan.steps : [];
  const conflicts = wanted.filter((step) => step.conflict && !choice.force);
  const steps = wanted.filter((step) => !step.conflict || choice.force);
  const restored: Restored =
    log.path && steps.length > 0 ? restore(journalOf(log.path), steps, marker.time) : { done: [], failed: new Map() };

  // Where the files and the conversation part ways, the model would otherwise trust a wrong picture.
  const done = new Set(restored.done);
  const surprising = plan.steps.filter((step) => done.has(step) !== choice.conversation);
  const paths = surprising
    .filter(({ now, to }) => now.kind !== 'folder' && to.kind !== 'folder')
    .map(({ path }) => path);
  if (paths.length > 0) {
    const text = say(choice.conversation ? 'files-kept' : 'files-restored', { paths: listPaths(cwd, paths) });
    const part = reminderPart({ section: 'conversation', origin: 'prompts/rewind.md', text });
    log.append({ type: 'user', kind: 'reminder', parts: [part] });
  }
  return { ...restored, conflicts };
}
