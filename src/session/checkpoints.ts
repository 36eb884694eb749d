import type { Places } from '../config/places.ts';
import type { Log } from '../core/entry.ts';
import type { Emit } from '../core/event.ts';
import type { Effect } from '../core/tool.ts';
import { isPrompt } from './log.ts';
import { causeOf } from './log-file.ts';
import type { Period } from './rewind/compare.ts';
import { OpenTurn, recoverTurn } from './rewind/turn.ts';

/** Subagents share their parent's. No promise here rejects. */
export interface Checkpoints {
  /**
   * Brackets a call, which must wait for `ready`. What changes until `end` is the turn's own doing.
   * Without `effects`, as for a hook, that holds too, but no snapshot is taken for it.
   */
  watch(effects?: readonly Effect[]): { ready: Promise<void>; end(): void };
  endTurn(): Promise<void>;
}

function mayChangeFiles(effect: Effect): boolean {
  return effect.kind === 'external' ? !effect.readOnly : effect.kind === 'write' || effect.kind === 'run';
}

/** Stores nothing until a call may change a file. `folders` are the project and the added ones. */
export function createCheckpoints(places: Places, log: Log, emit: Emit, folders: () => readonly string[]): Checkpoints {
  let open: { turn: OpenTurn; prompt: string | undefined } | undefined;
  let calls: (Period & { effects?: readonly Effect[] })[] = [];
  let queue = Promise.resolve();
  let toldOfLimit = false;
  const warn = (text: string): void => emit({ type: 'notice', level: 'warning', text });

  /** Subagents call side by side, and none may change a file while another's snapshot is being taken. */
  function inOrder(work: () => Promise<void>): Promise<void> {
    queue = queue
      .then(work)
      .catch((error: unknown) =>
        warn(`A checkpoint failed (${causeOf(error)}), so a rewind may miss this turn's changes.`),
      );
    return queue;
  }

  /** A background subagent's call may outlast the turn, and then goes on under a new checkpoint. */
  async function close(): Promise<void> {
    const turn = open?.turn;
    open = undefined;
    await turn?.close(calls);
    calls = calls.filter(({ to }) => to === Infinity);
    for (const { effects } of calls) if (effects) await cover(effects);
  }

  async function cover(effects: readonly Effect[]): Promise<void> {
    const { path, chain } = log;
    if (!path) return;
    const prompt = chain.findLast(isPrompt)?.uuid;
    // A background subagent may have opened one since the last turn ended.
    if (open && open.prompt !== prompt) await close();
    if (!open) {
      await recoverTurn(places, path);
      open = { turn: new OpenTurn(places, path), prompt };
    }
    if (!(await open.turn.cover(effects, folders())) || toldOfLimit) return;
    toldOfLimit = true;
    warn('This folder is too large to snapshot whole, so a rewind may miss what commands change in parts of it.');
  }

  return {
    watch(effects) {
      if (effects && !effects.some(mayChangeFiles)) return { ready: Promise.resolve(), end: () => {} };
      const call = { effects, from: Date.now(), to: Infinity };
      calls.push(call);
      return {
        ready: effects ? inOrder(() => cover(effects)) : queue,
        end() {
          call.to = Date.now();
        },
      };
    },
    endTurn: () => inOrder(close),
  };
}
