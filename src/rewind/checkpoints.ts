import { causeOf } from '../core/errors.ts';
import type { Effect } from '../core/tool.ts';
import type { Period } from './compare.ts';
import type { Site } from './site.ts';
import { OpenTurn, recoverTurn } from './turn.ts';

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

interface Host {
  /** Absent for a conversation that is not stored. */
  site: Site | undefined;
  /** The project and the added folders. */
  folders(): readonly string[];
  /** The id of the latest prompt. */
  latestPrompt(): string | undefined;
  warn(text: string): void;
}

/** Stores nothing until a call may change a file. */
export function createCheckpoints({ site, folders, latestPrompt, warn }: Host): Checkpoints {
  let open: { turn: OpenTurn; prompt: string | undefined } | undefined;
  let calls: (Period & { effects?: readonly Effect[] })[] = [];
  let queue = Promise.resolve();
  let toldOfLimit = false;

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
    if (!site) return;
    const prompt = latestPrompt();
    // A background subagent may have opened one since the last turn ended.
    if (open && open.prompt !== prompt) await close();
    if (!open) {
      await recoverTurn(site);
      open = { turn: new OpenTurn(site), prompt };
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
