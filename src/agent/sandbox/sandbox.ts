import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import type { Confine, Launch } from '../../core/sandbox.ts';
import { isInside, isInsideAny, realPath } from '../../host/files.ts';
import { type Backend, missingPrograms, openBackend } from '../../host/sandbox/backend.ts';
import { folderOf, type Places, viewFor } from '../../host/sandbox/view.ts';
import type { SandboxSettings } from '../../permissions/sandbox-settings.ts';
import type { Gap } from '../../rewind/gaps.ts';
import type { Agent } from '../agent.ts';
import type { Approved } from '../approval.ts';
import { ConfinedCalls } from './calls.ts';
import { runHook } from './hooks.ts';
import { Hosts, type SaveHost } from './hosts.ts';
import { readOnlyWalls } from './walls.ts';

interface Host {
  /** They change with `/cd`. */
  places(): Places;
  /** The main one. */
  agent(): Agent;
  settings(): SandboxSettings;
  saveHost: SaveHost;
  /** Before the first command that may change a file. */
  onFirstUse(): void;
}

/** Owns the run's sandbox, and stands between it and the calls. Nothing starts until a mode needs it. */
export class Sandbox {
  /** Why there is none, once that is known. */
  #problem: string | undefined;
  #opening: Promise<void> | undefined;
  #backend: Backend | undefined;
  readonly #host: Host;
  readonly #calls: ConfinedCalls;
  readonly hosts: Hosts;

  constructor(host: Host) {
    this.#host = host;
    this.#calls = new ConfinedCalls({
      ...host,
      backend: () => this.#backend,
      ready: () => this.#ready(),
      close: () => this.close(),
      inTemp: (agent, path) => this.#inTemp(agent, path),
    });
    this.hosts = new Hosts(host, this.#calls);
  }

  /** As far as is known without waiting. */
  get problem(): string | undefined {
    return this.#problem ?? (this.#opening ? undefined : missingPrograms(this.#host.settings()));
  }

  /** Also after a change of mode, since the files may hold what a confined command wrote. */
  get holdsServers(): boolean {
    return this.#calls.lastCommand !== '' || (this.#host.agent().gate.confines && !this.problem);
  }

  /** What the latest command could not change, since a rewind could not restore it. */
  get unsaved(): Gap[] {
    return this.#calls.gaps.filter(({ path }) => !path.endsWith('/.git'));
  }

  /** Resolves to why there is no sandbox, if there is none. */
  async probe(): Promise<string | undefined> {
    if (this.#backend?.isOpen === false) this.close();
    await (this.#opening ??= this.#open());
    return this.#problem;
  }

  /** Brackets a call, just outside its checkpoint. */
  enter(
    agent: Agent,
    { planned: { effects }, confined, readOnly, files }: Approved,
    isUsers: boolean,
  ): { confine?: Confine; leave(this: void): void } {
    if (confined) return this.#calls.admit(agent, readOnly, files?.shown);
    const { monitor, searches } = this.#calls;
    for (const effect of effects) if (effect.kind === 'write') monitor.watch.approved.add(realPath(effect.path));
    const runs = (isUsers || !readOnly) && effects.some(({ kind }) => kind === 'run');
    if (!runs && (readOnly || !effects.some(({ kind }) => kind === 'external'))) return { leave() {} };
    // It may rightly remove history.
    if (runs) monitor.watch.endTurn();
    const before = agent.background.running();
    const resume = searches.suspend();
    return {
      leave() {
        for (const job of agent.background.running()) if (!before.includes(job)) void job.done.then(searches.suspend());
        resume();
      },
    };
  }

  /** For a change to the settings, until the returned function is called. */
  pauseSweeping(): () => void {
    return this.#calls.monitor.pause();
  }

  /** Puts back a file of the user's that was taken for a command's, or gives a stale one git's version. */
  restore(path: string): Promise<void> {
    return this.#calls.checkouts.restore(path);
  }

  runHook<Result>(agent: Agent, launch: Launch, run: (launch: Launch) => Promise<Result>): Promise<Result> {
    const places = this.#host.places();
    const host = { home: places.home, folder: folderOf(places), probe: () => this.probe(), calls: this.#calls };
    return runHook(host, agent, launch, run);
  }

  /** For a language server, which runs the project's code. It changes nothing but /tmp and the caches. */
  async confineApart(launch: Launch): Promise<Launch> {
    const agent = this.#host.agent();
    const confinement = await readOnlyWalls(agent, this.#calls.searches);
    const env = { ...launch.env, CARGO_TARGET_DIR: '/tmp/language-server-target' };
    const { view, caches } = viewFor(this.#host.places(), agent.workspace.outputDir, confinement, env);
    return (await this.#ready()).wrapApart(view, { ...launch, env: { ...env, ...caches } });
  }

  /** Where the host has what commands see at a path. A file that only the real /tmp has stays there. */
  locate(agent: Agent, path: string): string {
    if (!isInside('/tmp', path) || !agent.gate.confines || this.problem || this.#host.settings().runtimePath)
      return path;
    const own = this.#inTemp(agent, path);
    return existsSync(path) && !existsSync(own) ? path : own;
  }

  /** Returns the hosts that the turn has reached. */
  endTurn(): string[] {
    this.#calls.endTurn();
    return this.hosts.endTurn();
  }

  /** Ends all that runs inside. It opens again when it is needed. */
  close(): void {
    this.#backend?.close();
    this.#calls.monitor.stop(true);
    this.#backend = undefined;
    this.#opening = undefined;
  }

  async #open(): Promise<void> {
    const { places, agent, settings } = this.#host;
    this.#problem = missingPrograms(settings());
    if (this.#problem) return;
    try {
      this.#backend = await openBackend(this.hosts, agent().gate.confinement([], []), places().home, settings());
    } catch (error) {
      this.#problem = messageOf(error);
    }
  }

  async #ready(): Promise<Backend> {
    await this.probe();
    if (!this.#backend) throw new Error(`It was not run: ${this.#problem}.`);
    return this.#backend;
  }

  #inTemp({ gate, workspace }: Agent, path: string): string {
    const { home, stateDir } = this.#host.places();
    const kept = [...gate.directories, workspace.projectRoot, workspace.outputDir, home, stateDir];
    if (!isInside('/tmp', path) || isInsideAny(kept, path)) return path;
    return join(workspace.outputDir, path);
  }
}
