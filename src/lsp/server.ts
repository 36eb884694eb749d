import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { oneAtATime } from '../core/one-at-a-time.ts';
import { millisecondsIn } from '../core/switches.ts';
import type { TextChange } from '../core/tool.ts';
import { type Connection, connect } from './connection.ts';
import { Documents, type Problem } from './documents.ts';
import type { Confiner, Definition } from './hub.ts';

export interface Start {
  definition: Definition;
  cwd: string;
  env: Record<string, string>;
  confine?: Confiner;
  languageOf(path: string): string | undefined;
}

const STARTUP_MS = 60_000;

/** One process of one language server. It does one thing at a time, so that each error has one cause. */
export class Server {
  /** Why it no longer runs. */
  failure: string | undefined;
  readonly #connecting: Promise<Connection>;
  readonly #ready: Promise<Documents>;
  readonly #waiting: TextChange[] = [];
  readonly #enqueue = oneAtATime();
  /** Takes the errors that are pushed after the last change has been answered. */
  #onLate: ((problems: Problem[]) => void) | undefined;

  constructor({ definition, cwd, env, confine, languageOf }: Start, onFailure: (why: string) => void) {
    this.#connecting = connect(definition, cwd, env, confine);
    this.#ready = this.#connecting.then(async (connection) => {
      const documents: Documents = new Documents(connection, languageOf, () => this.#onLate?.(documents.takeNew()));
      const timer = setTimeout(
        () => void connection.stop(),
        millisecondsIn(definition.startupTimeout) ?? STARTUP_MS,
      ).unref();
      await connection.initialize().catch(() => connection.stop().then(() => connection.ended));
      clearTimeout(timer);
      return documents;
    });
    Promise.all([this.#ready, this.#connecting.then(({ ended }) => ended)]).catch((error: unknown) => {
      if (this.failure === undefined) onFailure(messageOf(error));
      this.failure ??= messageOf(error);
    });
  }

  check(change: TextChange, onLate: (problems: Problem[]) => void): Promise<Problem[]> {
    this.#waiting.push(change);
    return this.#inTurn(async (documents) => {
      await documents
        .apply(change, new Set(this.#waiting.map(({ path }) => path)))
        .finally(() => this.#waiting.shift());
      // The next change may mend these errors, and passes on those that it does not.
      if (this.#waiting.length > 0) return [];
      this.#onLate = onLate;
      return documents.takeNew();
    });
  }

  request<Result>(path: string, method: string, params: JsonObject): Promise<Result> {
    return this.#inTurn((documents) => documents.show(path)).then(async () =>
      (await this.#connecting).rpc.sendRequest<Result>(method, params),
    );
  }

  async stop(): Promise<void> {
    this.failure ??= 'it was stopped.';
    await this.#connecting.then(
      (connection) => connection.stop(),
      () => {},
    );
  }

  #inTurn<Result>(work: (documents: Documents) => Promise<Result>): Promise<Result> {
    return this.#enqueue(async () => {
      const [documents, { ended }] = await Promise.all([this.#ready, this.#connecting]);
      this.#onLate = undefined;
      return Promise.race([ended, work(documents)]);
    });
  }
}
