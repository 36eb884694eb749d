import say from '../../../prompts/tools/bash-notes.md';
import { clip, counted } from '../../core/text.ts';
import { kindOfLine, type LineKind, SUMMARY } from './log-lines.ts';

const LINE_CHARACTERS = 1000;
const MAX_LINES = 1_000_000;
const HEAD_LINES = 3;
const TAIL_LINES = 20;
const SUMMARY_LINES = 4;
/** How far a failure's context reaches, and how many routine lines it may take in. */
const AFTER = { step: 1, lines: 40, routine: 4 };
const BEFORE = { step: -1, lines: 15, routine: 2 };
/** A form of line that comes this often, and far more often than failures do, is routine. */
const ROUTINE_COUNT = 20;
const LONGEST_CONTEXT = 200;
const GAP_BYTES = 18;

/** False for a text of very long lines, which would lose most of each, or of too many to go through quickly. */
export function canCondense(text: string): boolean {
  const { length } = text.split('\n', MAX_LINES);
  return length < MAX_LINES && text.length < length * LINE_CHARACTERS;
}

/** A log's failures with their context, its start and its summary, in about `budget` bytes. */
export function condense(text: string, budget: number, hasFailed: boolean): string {
  const log = new Log(text);
  const { kinds } = log;
  const all = kinds.map((_, index) => index);
  const failures = all.filter((index) => kinds[index] === 'failed');
  const tail = all.slice(-TAIL_LINES).filter((index, at) => at >= TAIL_LINES - 3 || !log.isRoutine(index));
  const contexts = function* (after = AFTER): Generator<number> {
    for (const index of failures) yield* [index, ...log.context(index, after), ...log.context(index, BEFORE)];
  };

  // Each pass may fill the result up to its own share.
  log.keep(tail.reverse(), budget * 0.15);
  // Some runners list their failures after the summary.
  log.keep(all.filter((index) => log.isSummary(index)).slice(-SUMMARY_LINES), budget * 0.2);
  log.keep(all.slice(0, HEAD_LINES), budget * 0.2);
  // Where failures are many, the first few in full say more than the names of all.
  log.keep(contexts(), budget * 0.5);
  log.keep(failures, budget);
  log.keep(contexts(), budget);
  log.keep(contexts({ ...AFTER, lines: LONGEST_CONTEXT }), budget);
  // Some compilers give a warning's place on the next line. Beside a failure, warnings matter little.
  const warnings = all.flatMap((index) => (kinds[index] === 'warned' ? [index, index + 1] : []));
  log.keep(warnings, failures.length > 0 ? Math.min(log.used + budget * 0.05, budget) : budget);
  // A failure in words that are not known here still stands out from the lines around it.
  const unusual = all.filter((index) => kinds[index] === 'other' && !log.isRoutine(index));
  if (hasFailed && failures.length === 0) log.keep([...unusual.reverse(), ...all.toReversed()], budget);
  else if (failures.length === 0 && !kinds.includes('passed')) log.keep(unusual, budget);
  else if (unusual.length < 100) log.keep(unusual, Math.min(log.used + budget * 0.2, budget));

  const missed = failures.filter((index) => !log.kept.has(index)).length;
  return missed > 0 ? `${log.excerpt()}\n${say('more-failures', { count: missed })}` : log.excerpt();
}

/** The first words of a line, less those that name or count something. */
function formOf(line: string): string {
  const words = line.trim().split(/\s+/, 3);
  return words.map((word) => (/[\d/_~^]/.test(word) ? '#' : word)).join(' ');
}

class Log {
  readonly kinds: LineKind[];
  readonly kept = new Set<number>();
  used = 0;
  readonly #lines: string[];
  readonly #forms: { count: number }[];
  readonly #routineCount: number;

  constructor(text: string) {
    this.#lines = text
      .trimEnd()
      .split('\n')
      .map((line) => clip(line.trimEnd(), LINE_CHARACTERS));
    this.kinds = this.#lines.map(kindOfLine);
    const tallies = new Map<string, { count: number }>();
    this.#forms = this.#lines.map((line) => {
      const form = formOf(line);
      const tally = tallies.get(form) ?? { count: 0 };
      if (line && tally.count++ === 0) tallies.set(form, tally);
      return tally;
    });
    this.#routineCount = Math.max(ROUTINE_COUNT, 5 * this.kinds.filter((kind) => kind === 'failed').length);
  }

  isSummary(index: number): boolean {
    return this.kinds[index] !== 'passed' && SUMMARY.test(this.#lines[index] ?? '');
  }

  isRoutine(index: number): boolean {
    const kind = this.kinds[index];
    const isCommon = (this.#forms[index]?.count ?? 0) >= this.#routineCount;
    return kind === 'passed' || kind === 'foreign' || (kind !== 'failed' && isCommon);
  }

  *context(failure: number, { step, lines, routine }: typeof AFTER): Generator<number> {
    let routineLeft = routine;
    for (let index = failure + step; Math.abs(index - failure) <= lines; index += step) {
      const kind = this.kinds[index];
      if (kind === 'foreign') continue;
      if (!kind || kind === 'passed' || kind === 'failed') return;
      if (this.isRoutine(index) && (kind === 'warned' || --routineLeft < 0)) return;
      yield index;
    }
  }

  /** Keeps lines in the order given, until the result holds `limit` bytes. */
  keep(indexes: Iterable<number>, limit: number): void {
    for (const index of indexes) {
      if (this.kept.has(index) || index >= this.kinds.length) continue;
      const isApart = !this.kept.has(index - 1) && !this.kept.has(index + 1);
      const size = Buffer.byteLength(this.#lines[index] ?? '') + 1 + (isApart ? GAP_BYTES : 0);
      if (this.used + size > limit) return;
      this.used += size;
      this.kept.add(index);
    }
  }

  excerpt(): string {
    const kept = [...this.kept].sort((one, other) => one - other);
    const rows = [...kept, this.#lines.length].flatMap((index, at) => {
      const skipped = index - (kept[at - 1] ?? -1) - 1;
      return [...(skipped > 0 ? [`[… ${counted(skipped, 'line')}]`] : []), ...this.#lines.slice(index, index + 1)];
    });
    return rows.join('\n');
  }
}
