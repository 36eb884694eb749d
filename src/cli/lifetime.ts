import { constants } from 'node:os';
import { causeOf, codeOf } from '../core/errors.ts';
import { writeError } from '../print/streams.ts';

const CLEAN_UP_LIMIT_MS = 5000;

/** The one way out of the process: clean up, let the output drain, exit. */
export class Lifetime {
  readonly #cleanUps: (() => unknown)[] = [];
  #signalled = false;
  #ending: Promise<never> | undefined;
  #outputFailure: Error | undefined;

  constructor() {
    // Node ends by itself when nothing is left to wait for, which must not pass for a success.
    process.exitCode = 1;
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.on(signal, () => {
        const code = 128 + constants.signals[signal];
        if (this.#signalled) process.exit(code);
        this.#signalled = true;
        setTimeout(() => process.exit(code), CLEAN_UP_LIMIT_MS);
        void this.end(code);
      });
    }
    process.stdout.on('error', (error) => {
      if (codeOf(error) !== 'EPIPE') this.#outputFailure ??= error;
      // A reader that has seen enough, such as `head`, is no failure of a run that has done its work and ends first.
      setImmediate(() => void this.end(this.#outputFailure ? 1 : 128 + constants.signals.SIGPIPE));
    });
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
    process.exitCode = code;
    for (const cleanUp of this.#cleanUps) await Promise.allSettled([(async () => cleanUp())()]);
    await drain(process.stdout);
    if (this.#outputFailure) writeError(`The output could not be written: ${causeOf(this.#outputFailure)}.`);
    await drain(process.stderr);
    process.exit(this.#outputFailure ? code || 1 : code);
  }
}

/** Also lets the failure of the last write arrive. */
async function drain(stream: NodeJS.WriteStream): Promise<void> {
  if (stream.writableLength > 0) await new Promise((drained) => stream.write('', drained));
  await new Promise((next) => process.nextTick(next));
}
