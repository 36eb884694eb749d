import { constants } from 'node:os';
import { codeOf } from '../core/errors.ts';

const CLEAN_UP_LIMIT_MS = 5000;

/** The one way out of the process: clean up, let the output drain, exit. */
export class Lifetime {
  readonly #cleanUps: (() => unknown)[] = [];
  #signalled = false;
  #ending: Promise<never> | undefined;

  constructor() {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => {
        const code = 128 + constants.signals[signal];
        if (this.#signalled) process.exit(code);
        this.#signalled = true;
        setTimeout(() => process.exit(code), CLEAN_UP_LIMIT_MS);
        void this.end(code);
      });
    }
    // A reader that has seen enough, such as `head`, is no failure.
    process.stdout.on('error', (error) => void this.end(codeOf(error) === 'EPIPE' ? 0 : 1));
  }

  /** The last one added runs first. */
  atEnd(cleanUp: () => unknown): void {
    this.#cleanUps.unshift(cleanUp);
  }

  end(code: number): Promise<never> {
    this.#ending ??= this.#exit(code);
    return this.#ending;
  }

  async #exit(code: number): Promise<never> {
    for (const cleanUp of this.#cleanUps) await Promise.allSettled([(async () => cleanUp())()]);
    for (const stream of [process.stdout, process.stderr]) {
      if (stream.writableLength > 0) await new Promise((drained) => stream.write('', drained));
    }
    process.exit(code);
  }
}
