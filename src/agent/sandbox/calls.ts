import say from '../../../prompts/sandbox.md';
import type { Confine, Confined, Confinement, Launch } from '../../core/sandbox.ts';
import { displayPath, isInsideAny, realPath } from '../../host/files.ts';
import type { Backend } from '../../host/sandbox/backend.ts';
import { cacheIn, watchPrograms } from '../../host/sandbox/environment.ts';
import { staleFilesOf } from '../../host/sandbox/stale.ts';
import { folderOf, type Places, readOnlyConfinement, viewFor } from '../../host/sandbox/view.ts';
import { listPaths } from '../../host/sandbox/watch.ts';
import type { SandboxSettings } from '../../permissions/sandbox-settings.ts';
import { mayOpenGitConfig } from '../../permissions/shell/git-config.ts';
import type { Gap } from '../../rewind/gaps.ts';
import type { Agent } from '../agent.ts';
import { Checkouts } from './checkouts.ts';
import { GitFollower } from './git-follower.ts';
import { Monitor } from './monitor.ts';
import { blockedNotes, type Outcome } from './notes.ts';
import { isInstalled, Searches } from './search.ts';
import { pathsFor, type Walls, wallsFor, withExtras } from './walls.ts';

interface Host {
  places(): Places;
  /** The main one. */
  agent(): Agent;
  settings(): SandboxSettings;
  onFirstUse(): void;
  /** Once it is open. `ready` opens it, or rejects. */
  backend(): Backend | undefined;
  ready(): Promise<Backend>;
  close(): void;
  /** Where the host has what commands see at a path. */
  inTemp(agent: Agent, path: string): string;
}

interface Call {
  agent: Agent;
  readOnly: boolean;
  gaps: Promise<Gap[]>;
  notes: Set<string>;
  /** Given where it may never start. */
  hasStarted?(): boolean;
  /** A hook's own, which it must see also in a hidden folder such as `~/.claude`. */
  scripts: string[];
  /** The secret files that the gate expects it to print. */
  secrets?: string[];
  sweep?(paths: readonly string[]): void;
  /** Moved away while its command runs. Nobody is told until it is known whether git made them. */
  swept: string[];
}

/** These would stop halfway at a package that is read-only for its hard links. */
const CHANGES_PACKAGES = /\b(pnpm|bun|yarn|uv|pip3?) (-\S+ )*(add|i|install|remove|rm|uninstall|up|update|sync)\b/;

/** What is `expected` may lie outside the working folders. A mask for a hidden file would confirm a guess at it. */
function addSecrets({ agent, secrets: expected = [] }: Call, confinement: Confinement): void {
  const { secretFiles, folders, hidden, visible } = confinement;
  const seen = expected
    .map(realPath)
    .filter((path) => !isInsideAny(hidden, path) || isInsideAny([...visible, ...folders], path));
  agent.run.secrets.add([...seen, ...secretFiles]);
}

/** Takes each command into the sandbox, and tells its model what happened there. */
export class ConfinedCalls {
  readonly searches: Searches;
  readonly monitor: Monitor;
  readonly checkouts: Checkouts;
  readonly #host: Host;
  readonly #calls: Call[] = [];
  readonly #told = new Set<string>();
  #lastCommand = '';
  #gaps: Gap[] = [];

  constructor(host: Host) {
    this.#host = host;
    this.searches = new Searches(
      () => cacheIn(folderOf(host.places())),
      () => host.backend()?.isBusy ?? false,
    );
    this.monitor = new Monitor(folderOf(host.places()), {
      backend: host.backend,
      calls: () => this.#calls.length,
      confinement: () => host.agent().gate.confinement([], []),
      onSwept: (moved) => {
        for (const { swept } of this.monitor.unfinished) swept.push(...moved);
        const call = this.#calls.at(-1);
        if (call?.sweep) call.swept.push(...moved);
        else this.#reportSwept(moved);
      },
      onRepaired: (folder) => this.tell(say('repaired', { path: this.#shown([folder]) })),
      onUncovered: (paths) => {
        this.tell(say('stopped', { paths: this.#shown(paths) }));
        host.close();
      },
    });
    this.checkouts = new Checkouts(staleFilesOf(host.places()), this.monitor.watch);
  }

  /** The latest that may change a file. */
  get lastCommand(): string {
    return this.#lastCommand;
  }

  /** What was read-only for that command, since a rewind could not restore it. */
  get gaps(): readonly Gap[] {
    return this.#gaps;
  }

  /** The one whose command is most likely at work. */
  get agent(): Agent {
    return this.#calls.at(-1)?.agent ?? this.#host.agent();
  }

  admit(agent: Agent, readOnly: boolean, secrets?: string[]): { confine: Confine; leave(this: void): void } {
    const gaps = readOnly ? Promise.resolve([]) : agent.checkpoints.protectTurn();
    return this.#begin({ agent, readOnly, gaps, notes: new Set(), swept: [], scripts: [], secrets });
  }

  /** For a program that is no call's, and so has no checkpoint or result of its own. */
  async runAside<Result>(
    agent: Agent,
    launch: Launch,
    { command, scripts, hasStarted }: Pick<Call, 'scripts' | 'hasStarted'> & { command: string },
    run: (inside: Launch) => Promise<Result>,
  ): Promise<Result> {
    const gaps = Promise.resolve(this.#gaps);
    const call: Call = { agent, readOnly: false, gaps, notes: new Set(), swept: [], hasStarted, scripts };
    const { confine, leave } = this.#begin(call);
    let confined: Confined | undefined;
    try {
      confined = await confine(launch, command);
      if (hasStarted) await this.monitor.takeCount();
      return await run(confined);
    } finally {
      for (const note of (await confined?.finish('', false)) ?? []) call.notes.add(note);
      leave();
    }
  }

  /** In the result of the running call, if there is one. */
  tell(note: string): void {
    const call = this.#calls.at(-1);
    if (call) call.notes.add(note);
    else if (!this.#told.has(note)) this.#remind(this.#host.agent(), note);
  }

  endTurn(): void {
    this.monitor.watch.endTurn();
    this.searches.endTurn();
    this.#told.clear();
  }

  /** What the model can do about a block. */
  get #remedy(): string {
    return say(this.#host.settings().allowUnsandboxedCommands === false ? 'stay' : 'leave');
  }

  #begin(call: Call): { confine: Confine; leave(this: void): void } {
    this.#calls.push(call);
    return {
      confine: (launch, command) => this.#confine(call, launch, command),
      leave: () => {
        this.#reportSwept(call.swept.splice(0), call);
        this.#calls.splice(this.#calls.indexOf(call), 1);
        for (const note of call.notes) this.#remind(call.agent, note);
        call.notes.clear();
        if (call.sweep) void pathsFor(call.agent).then(call.sweep);
      },
    };
  }

  async #confine(call: Call, launch: Launch, command: string): Promise<Confined> {
    const { agent, readOnly, hasStarted = () => true, scripts } = call;
    const { monitor } = this;
    const [backend, gaps, places] = [await this.#host.ready(), await call.gaps, this.#host.places()];
    if (!readOnly && !backend.isBusy && CHANGES_PACKAGES.test(command)) this.searches.copyPackages();
    const walls = await wallsFor(agent, this.searches, { readOnly, gaps, nests: !this.#host.settings().runtimePath });
    const opensGitConfig = !readOnly && (await mayOpenGitConfig(command, launch.cwd, places.home));
    const kept = readOnly ? [] : monitor.watch.uncopied(walls.repositories);
    const confinement = withExtras(walls, { opensGitConfig, kept, seen: scripts });
    const seen = readOnly ? readOnlyConfinement(confinement) : confinement;
    const { view: plain, caches, own } = viewFor(places, agent.workspace.outputDir, seen, launch.env);
    const view = await this.checkouts.withStandIns(plain, launch.env, readOnly);
    if (!readOnly) await this.#watch(call, walls, own, command);
    const env = { ...launch.env, ...caches };
    const newPrograms = watchPrograms(folderOf(places));
    const program = { hasStarted, opensGitConfig, swept: [] as string[] };
    const sweep = (): string[] => {
      monitor.watch.sweep();
      // No checkpoint has listed the deeper files yet that git has made.
      call.sweep?.(listPaths(confinement.folders));
      return program.swept;
    };
    const git = readOnly
      ? undefined
      : new GitFollower(this.checkouts, { agent, walls, backend, view, env, remedy: this.#remedy, sweep });
    const wrapped = await backend.wrap({ ...view, command }, { ...launch, env: git?.env ?? env }, !readOnly);
    await git?.start();
    monitor.unfinished.add(program);
    const finish: Confined['finish'] = async (whole, hasFailed) => {
      await git?.end();
      if (!readOnly) await monitor.settle(this.#calls.includes(call));
      monitor.unfinished.delete(program);
      call.sweep?.(await monitor.watch.linked(walls.repositories));
      const onGit = (await git?.settle()) ?? [];
      const planted = call.swept.splice(0).filter((path) => !git?.madeByGit.has(path));
      this.#reportSwept(planted, call);
      const output = git?.withoutHandled(whole) ?? whole;
      const ending = { command, output, hasFailed, gaps, installed: newPrograms() };
      // The words of a hook that ran outside show no block.
      const blocked = call.hasStarted ? [] : await this.#blocked(call, walls, launch, ending);
      const notes = [...call.notes, ...onGit, ...blocked];
      call.notes.clear();
      return notes;
    };
    addSecrets(call, confinement);
    return { ...wrapped, finish };
  }

  /** Before a command that may change files, and that can also write in `scratch`. */
  async #watch(call: Call, walls: Walls, scratch: string[], command: string): Promise<void> {
    const { monitor } = this;
    if (!this.#lastCommand) this.#host.onFirstUse();
    this.#lastCommand = command;
    this.#gaps = await call.gaps;
    const linked = await monitor.watch.linked(walls.repositories);
    call.sweep = monitor.watch.begin(walls.policy, [...walls.paths, ...linked], walls.repositories, scratch);
    monitor.start(call.agent === this.#host.agent() ? walls : undefined);
  }

  #blocked(
    { agent, readOnly }: Call,
    { confinement, shared }: Walls,
    { env }: Launch,
    ending: Pick<Outcome, 'command' | 'output' | 'hasFailed' | 'gaps' | 'installed'>,
  ): Promise<string[]> {
    const { places, settings, backend, inTemp } = this.#host;
    return blockedNotes({
      ...ending,
      readOnly,
      confinement,
      ignored: settings().ignoreViolations ?? {},
      shared,
      shown: (path) => displayPath(agent.workspace.cwd, path),
      unlink: (path) => isInstalled(path) && !backend()?.isBusy && this.searches.copyPackages(),
      home: places().home,
      hiddenVariables: Object.keys(env).filter((name) => confinement.hidesVariable(name, env[name] ?? '')),
      remedy: this.#remedy,
      locate: (path) => inTemp(agent, path),
      portsOutOfReach: async () => backend()?.ports?.outOfReach() ?? [],
    });
  }

  #shown(paths: string[]): string {
    return paths.map((path) => displayPath(this.#host.agent().workspace.cwd, path)).join(', ');
  }

  #reportSwept(moved: string[], call?: Call): void {
    if (moved.length === 0) return;
    const [paths, keptIn] = [this.#shown(moved), this.monitor.watch.kept.folder];
    if (call && this.#calls.includes(call)) call.notes.add(say('swept', { paths }));
    else this.tell(say('swept', { paths }));
    const remedy = `If you made it, /sandbox restore ${this.#shown(moved.slice(0, 1))} puts it back.`;
    const warning = `${paths} appeared while a sandboxed command was writing, and went to ${keptIn}. ${remedy}`;
    this.#host.agent().notify('warning', warning);
  }

  #remind(agent: Agent, text: string): void {
    this.#told.add(text);
    agent.inbox.remind({ section: 'conversation', origin: 'sandbox', text });
  }
}
