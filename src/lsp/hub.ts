import say from '../../prompts/tools/code.md';
import { fillJson } from '../config/plugins.ts';
import type { Layer, Settings } from '../config/settings.ts';
import { unlessAborted } from '../core/abort.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { Launch } from '../core/sandbox.ts';
import { clip, singleSpaced } from '../core/text.ts';
import type { LanguageServers, TextChange, ToolContext } from '../core/tool.ts';
import { displayPath } from '../host/files.ts';
import type { Problem } from './documents.ts';
import type { Server } from './server.ts';

export type Definition = NonNullable<Settings['lspServers']>[string] & {
  name: string;
  settings?: unknown;
  initializationOptions?: unknown;
};

export type Confiner = (launch: Launch) => Promise<Launch>;

interface Source {
  layers: readonly Layer[];
  projectRoot: string;
  childEnv: Record<string, string>;
}

/** For all the edits of one step together. */
const WAIT_MS = 1000;
const MAX_SHOWN = 10;

/** Strongest first. Of two with one name, only the stronger counts. */
export function definitionsIn(layers: readonly Layer[]): Definition[] {
  const all = layers.flatMap(({ settings: { lspServers = {} }, variables = {} }) =>
    Object.entries(lspServers).map(([name, written]): Definition => {
      const definition = fillJson(written, variables);
      return { ...definition, name, env: { ...variables, ...definition.env } };
    }),
  );
  return [...new Map(all.map((definition) => [definition.name, definition])).values()].reverse();
}

function languageOf({ extensionToLanguage = {} }: Definition, path: string): string | undefined {
  return Object.entries(extensionToLanguage).find(([ending]) => path.toLowerCase().endsWith(ending.toLowerCase()))?.[1];
}

/** Owns the run's language servers. Each starts when a file of its kind is first changed or asked about. */
export class LspHub implements LanguageServers {
  readonly #source: () => Source;
  readonly #warn: (text: string) => void;
  /** By the whole definition, so that a changed one is another server. */
  readonly #started = new Map<string, { server: Promise<Server>; restarts: number; confined: boolean }>();
  #allowance = { step: '', leftMs: 0 };

  /** `confiner` gives the way into the sandbox, while servers must run there. */
  constructor(
    source: () => Source,
    warn: (text: string) => void,
    readonly confiner?: () => Confiner | undefined,
  ) {
    this.#source = source;
    this.#warn = warn;
  }

  async check(change: TextChange, context: ToolContext): Promise<string | undefined> {
    const definition = this.#definitionFor(change.path);
    if (!definition) return undefined;
    const remind = (problems: Problem[]): void => {
      const text = describe(problems, context);
      if (text) context.remind({ section: 'conversation', origin: `language server ${definition.name}`, text });
    };
    const checking = (await this.#serverFor(definition)).check(change, remind).catch(() => []);
    const step = context.log.chain.findLast(({ type }) => type === 'assistant')?.uuid ?? '';
    if (step !== this.#allowance.step) this.#allowance = { step, leftMs: WAIT_MS };
    const startedAt = Date.now();
    try {
      return describe(await unlessAborted(checking, AbortSignal.timeout(Math.max(this.#allowance.leftMs, 0))), context);
    } catch {
      void checking.then(remind);
      return undefined;
    } finally {
      this.#allowance.leftMs -= Date.now() - startedAt;
    }
  }

  async request<Result>(path: string, method: string, params: JsonObject): Promise<Result> {
    const definition = this.#definitionFor(path);
    if (!definition) throw new Error(say('no-server', { path }));
    const server = await this.#serverFor(definition);
    return server.request<Result>(path, method, params).catch((error: unknown) => {
      throw server.failure ? new Error(say('server-down', { name: definition.name, why: server.failure })) : error;
    });
  }

  /** Stops those that the settings no longer hold, or all. */
  async stop(kept: readonly Layer[] = []): Promise<void> {
    const wanted = definitionsIn(kept).map((definition) => JSON.stringify(definition));
    const gone = [...this.#started].filter(([key]) => !wanted.includes(key));
    for (const [key] of gone) this.#started.delete(key);
    await Promise.all(gone.map(async ([, { server }]) => (await server).stop()));
  }

  /** They watch the files, and would run what a confined command writes. */
  stopUnconfined(): void {
    for (const [key, { server }] of [...this.#started].filter(([, { confined }]) => !confined)) {
      this.#started.delete(key);
      void server.then((started) => started.stop());
    }
  }

  #definitionFor(path: string): Definition | undefined {
    return definitionsIn(this.#source().layers).find((definition) => languageOf(definition, path));
  }

  async #serverFor(definition: Definition): Promise<Server> {
    const key = JSON.stringify(definition);
    const { name, restartOnCrash = true, maxRestarts = 2 } = definition;
    const confine = this.confiner?.();
    if (confine) this.stopUnconfined();
    const old = this.#started.get(key);
    if (old && !((await old.server).failure && restartOnCrash && old.restarts < maxRestarts)) return old.server;
    if (this.#started.get(key) !== old) return this.#serverFor(definition);
    const { projectRoot: cwd, childEnv: env } = this.#source();
    const start = { definition, cwd, env, confine, languageOf: (path: string) => languageOf(definition, path) };
    const onFailure = (why: unknown): void => {
      if (!old) this.#warn(`The language server ${name} is not running: ${messageOf(why)}`);
    };
    const server = import('./server.ts').then(({ Server }) => new Server(start, onFailure));
    this.#started.set(key, { server, restarts: old ? old.restarts + 1 : 0, confined: !!confine });
    return server;
  }
}

function describe(problems: Problem[], { gate, workspace }: ToolContext): string | undefined {
  const lines = problems
    .filter(({ path }) => gate.canRead(path))
    .map(
      ({ path, range, message }) =>
        `${displayPath(workspace.cwd, path)}:${range.start.line + 1}: ${clip(singleSpaced(message), 300)}`,
    );
  if (lines.length > MAX_SHOWN) lines.splice(MAX_SHOWN, Infinity, say('more', { count: lines.length - MAX_SHOWN }));
  return lines.length > 0 ? say('new-errors', { errors: lines.join('\n') }) : undefined;
}
