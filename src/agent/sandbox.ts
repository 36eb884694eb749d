import { existsSync } from 'node:fs';
import { join } from 'node:path';
import say from '../../prompts/sandbox.md';
import type { Places } from '../config/places.ts';
import { messageOf } from '../core/errors.ts';
import type { Confine, Confined, Launch } from '../core/sandbox.ts';
import { displayPath, isInside, realPath } from '../host/files.ts';
import { bytesWritten } from '../host/sandbox/activity.ts';
import { type Backend, missingPrograms, openBackend, type Rules } from '../host/sandbox/backend.ts';
import { cacheIn } from '../host/sandbox/environment.ts';
import { createMask } from '../host/sandbox/mask.ts';
import { folderOf, readOnlyConfinement, viewFor } from '../host/sandbox/view.ts';
import { type Findings, listPaths, repositoriesAt, Watch, withRepositories } from '../host/sandbox/watch.ts';
import { listsAddress } from '../permissions/hosts.ts';
import { runsProjectCode, type SandboxSettings } from '../permissions/sandbox-settings.ts';
import type { Gap } from '../rewind/gaps.ts';
import type { Agent } from './agent.ts';
import type { Approved } from './approval.ts';
import { HostQuestions, type SaveHost } from './sandbox-hosts.ts';
import { blockedNotes } from './sandbox-notes.ts';
import { Searches, withToolCaches } from './sandbox-search.ts';

interface Host {
  /** They change with `/cd`. */
  places(): Pick<Places, 'home' | 'stateDir' | 'projectStateDir'>;
  /** The main one. */
  agent(): Agent;
  settings(): SandboxSettings;
  saveHost: SaveHost;
  /** Before the first command that may change a file. */
  onFirstUse(): void;
}

/** A confined call that is under way. */
interface ConfinedCall {
  agent: Agent;
  command: string;
  notes: Set<string>;
  gaps: Promise<Gap[]>;
  sweep?(paths: readonly string[]): void;
}

/** How soon a new server answers in the browser, and a planted file is gone. */
const POLL_MS = 250;

/** Owns the run's sandbox, and stands between it and the calls. Nothing starts until a mode needs it. */
export class Sandbox {
  /** Why there is none, once that is known. */
  #problem: string | undefined;
  #opening: Promise<void> | undefined;
  #backend: Backend | undefined;
  #timer: NodeJS.Timeout | undefined;
  #unconfined = 0;
  #unfinished = 0;
  #lastCommand = '';
  #gaps: Gap[] = [];
  readonly #host: Host;
  readonly #calls: ConfinedCall[] = [];
  readonly #reached = new Set<string>();
  readonly #told = new Set<string>();
  readonly #searches = new Searches();
  readonly #watch: Watch;
  readonly hosts: HostQuestions;

  constructor(host: Host) {
    this.#host = host;
    this.hosts = new HostQuestions(host.saveHost);
    const shown = (path: string): string => displayPath(host.agent().workspace.cwd, path);
    const findings: Findings = {
      onSwept: (moved, keptIn) => {
        const paths = moved.map(shown).join(', ');
        this.#tell(say('swept', { paths }));
        host
          .agent()
          .notify('warning', `${paths} appeared while a sandboxed command was writing, and went to ${keptIn}.`);
      },
      onRepaired: (folder) => this.#tell(say('repaired', { path: shown(folder) })),
    };
    this.#watch = new Watch(folderOf(host.places()), findings, (folders) => {
      const proc = this.#backend?.proc;
      return proc ? bytesWritten(proc, this.#unfinished, folders) : undefined;
    });
  }

  /** As far as is known without waiting. */
  get problem(): string | undefined {
    return this.#problem ?? (this.#opening ? undefined : missingPrograms(this.#host.settings()));
  }

  /** Also after a change of mode, since the files may hold what a confined command wrote. */
  get holdsServers(): boolean {
    return this.#lastCommand !== '' || (this.#host.agent().gate.confines && !this.problem);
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
    { planned, confined, readOnly }: Approved,
    isUsers: boolean,
  ): { confine?: Confine; leave(this: void): void } {
    if (!confined) {
      for (const effect of planned.effects)
        if (effect.kind === 'write') this.#watch.approved.add(realPath(effect.path));
      const mayPlant = (isUsers || !readOnly) && planned.effects.some(({ kind }) => kind === 'run');
      if (mayPlant) return { leave: this.pauseSweeping() };
      const mayLink = !readOnly && planned.effects.some(({ kind }) => kind === 'external');
      return { leave: mayLink ? () => this.#searches.forget() : () => {} };
    }
    const gaps = readOnly ? Promise.resolve([]) : agent.checkpoints.protectTurn();
    return this.#admit({ agent, command: '', notes: new Set(), gaps }, readOnly);
  }

  #admit(call: ConfinedCall, readOnly: boolean): { confine: Confine; leave(this: void): void } {
    const { agent } = call;
    this.#calls.push(call);
    return {
      confine: (launch, command) => this.#confine(Object.assign(call, { command }), launch, readOnly),
      leave: () => {
        this.#calls.splice(this.#calls.indexOf(call), 1);
        for (const note of call.notes) this.#remind(agent, note);
        call.notes.clear();
        if (call.sweep) void this.#pathsFor(agent).then(call.sweep);
      },
    };
  }

  /** What appears until the returned function is called is the user's doing, although a confined server may be running. */
  pauseSweeping(): () => void {
    this.#watch.endTurn();
    this.#watch.sweep();
    this.#unconfined++;
    return () => {
      this.#unconfined--;
      this.#searches.forget();
      this.#watch.accept();
    };
  }

  /** A hook such as `npm test` runs whatever the model has written, so where commands are confined, it is too. */
  async runHook<Result>(agent: Agent, launch: Launch, run: (launch: Launch) => Promise<Result>): Promise<Result> {
    const command = [launch.file, ...launch.args].join(' ');
    if (!agent.gate.confines || !runsProjectCode(command, launch.cwd) || (await this.probe())) return run(launch);
    const { confine, leave } = this.#admit(
      { agent, command, notes: new Set(), gaps: Promise.resolve(this.#gaps) },
      false,
    );
    try {
      const confined = await confine(launch, command);
      const result = await run(confined);
      for (const note of await confined.finish('', false)) this.#remind(agent, note);
      return result;
    } finally {
      leave();
    }
  }

  /** For a language server, which runs the project's code. It changes nothing but /tmp and the caches. */
  async confineApart(launch: Launch): Promise<Launch> {
    const agent = this.#host.agent();
    const paths = listPaths(agent.gate.directories);
    const found = await this.#searches.matches(agent.gate.search(), async () => paths);
    const confinement = agent.gate.confinement(paths, [], found);
    const env = { ...launch.env, CARGO_TARGET_DIR: '/tmp/language-server-target' };
    const { view, caches } = viewFor(
      this.#host.places(),
      agent.workspace.outputDir,
      readOnlyConfinement(confinement),
      env,
    );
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
    const reached = [...this.#reached];
    this.#watch.endTurn();
    this.hosts.endTurn();
    this.#searches.forget();
    for (const set of [this.#reached, this.#told]) set.clear();
    return reached;
  }

  /** Ends all that runs inside. It opens again when it is needed. */
  close(): void {
    this.#backend?.close();
    this.#stopWatching(true);
    this.#backend = undefined;
    this.#opening = undefined;
  }

  async #open(): Promise<void> {
    const { places, agent, settings } = this.#host;
    this.#problem = missingPrograms(settings());
    if (this.#problem) return;
    const rules: Rules = {
      refusal: (host, port) => this.hosts.refusal(this.#calls.at(-1)?.agent ?? agent(), this.#lastCommand, host, port),
      lists: (address, port) => listsAddress(settings(), address, port),
      onRefused: (host, why) => this.#tell(say('host', { host, why })),
      onReached: (host) => this.#reached.add(host),
      onPortTaken: (port) => this.#tell(say('port-taken', { port })),
      hasBackgroundCommand: () =>
        agent()
          .background.running()
          .some(({ kind }) => kind === 'command'),
      env() {
        const { httpProxyPort, socksProxyPort } = settings().network ?? {};
        const port = httpProxyPort ?? socksProxyPort;
        const own = `${httpProxyPort ? 'http' : 'socks5'}://127.0.0.1:${port}`;
        return { ...agent().workspace.env, ...(port && { http_proxy: own, https_proxy: own }) };
      },
    };
    try {
      this.#backend = await openBackend(rules, agent().gate.confinement([], []), places().home, settings());
    } catch (error) {
      this.#problem = messageOf(error);
    }
  }

  async #ready(): Promise<Backend> {
    await this.probe();
    if (!this.#backend) throw new Error(`It was not run: ${this.#problem}.`);
    return this.#backend;
  }

  async #confine(call: ConfinedCall, launch: Launch, readOnly: boolean): Promise<Confined> {
    const { agent, command } = call;
    const [backend, gaps] = [await this.#ready(), await call.gaps];
    if (!readOnly) this.#gaps = gaps;
    const paths = readOnly ? [] : await this.#pathsFor(agent);
    const isGit = ({ path }: Gap): boolean => path.endsWith('/.git');
    const unsaved = gaps.flatMap((gap) => (isGit(gap) ? [] : gap.path));
    const search = agent.gate.search();
    const listed = async (): Promise<string[]> => (readOnly ? this.#pathsFor(agent) : paths);
    const [matches, shared] = await Promise.all([
      this.#searches.matches(search, listed),
      readOnly ? [] : this.#searches.shared(search, listed, unsaved, cacheIn(folderOf(this.#host.places()))),
    ]);
    const policy = agent.gate.confinement(paths, unsaved, { ...matches, shared });
    const entries = [
      ...policy.folders.map((folder) => join(folder, '.git')),
      ...gaps.filter(isGit).map(({ path }) => path),
    ];
    const repositories = repositoriesAt(entries, policy);
    if (!readOnly) {
      if (!this.#lastCommand) this.#host.onFirstUse();
      this.#lastCommand = command;
      call.sweep = this.#watch.begin(policy, [...paths, ...(await this.#watch.staged(repositories))], repositories);
      this.#timer ??= setInterval(() => this.#poll(backend), POLL_MS).unref();
    }
    // With srt, a writable folder inside would open the whole of it.
    const opened = this.#host.settings().runtimePath ? policy : withToolCaches(policy, { ...matches, shared }, search);
    const all = withRepositories(opened, repositories);
    const { view, caches } = viewFor(
      this.#host.places(),
      agent.workspace.outputDir,
      readOnly ? readOnlyConfinement(all) : all,
      launch.env,
    );
    const wrapped = await backend.wrap(view, { ...launch, env: { ...launch.env, ...caches } }, !readOnly);
    this.#unfinished++;
    const finish: Confined['finish'] = async (output, hasFailed) => {
      if (!readOnly) await this.#settle(backend, this.#calls.includes(call));
      this.#unfinished--;
      call.sweep?.(await this.#watch.staged(repositories));
      const blocked = await blockedNotes({
        command,
        output,
        hasFailed,
        readOnly,
        confinement: all,
        shared: shared.map((path) => displayPath(agent.workspace.cwd, path)),
        home: view.home,
        hiddenVariables: Object.keys(launch.env).filter((name) => all.hidesVariable(name, launch.env[name] ?? '')),
        mayLeave: this.#host.settings().allowUnsandboxedCommands !== false,
        locate: (path) => this.#inTemp(agent, path),
        portsOutOfReach: async () => backend.ports?.outOfReach() ?? [],
      });
      const notes = [...call.notes, ...blocked];
      call.notes.clear();
      return notes;
    };
    return { ...wrapped, mask: createMask(all.secretFiles), finish };
  }

  #inTemp({ gate, workspace }: Agent, path: string): string {
    const { home, stateDir } = this.#host.places();
    const kept = [...gate.directories, workspace.projectRoot, workspace.outputDir, home, stateDir];
    if (!isInside('/tmp', path) || kept.some((folder) => isInside(folder, path))) return path;
    return join(workspace.outputDir, path);
  }

  /** A checkpoint has just listed them, except in a subagent's worktree or a conversation that is not stored. */
  async #pathsFor({ checkpoints, gate, workspace }: Agent): Promise<string[]> {
    const paths = (await checkpoints.paths()) ?? listPaths(gate.directories);
    return gate.directories.includes(workspace.projectRoot) ? paths : [...paths, ...listPaths([workspace.projectRoot])];
  }

  async #settle(backend: Backend, isWatched: boolean): Promise<void> {
    this.#watch.check();
    if (backend.isBusy) await backend.ports?.publish();
    else if (this.#calls.length <= Number(isWatched)) {
      this.#stopWatching(!isWatched);
      void backend.ports?.publish();
    }
  }

  #poll(backend: Backend): void {
    void backend.ports?.publish();
    if (this.#unconfined > 0) return;
    if (this.#calls.length === 0 && !backend.isBusy) this.#stopWatching(true);
    else this.#watch.sweep();
  }

  #stopWatching(walks: boolean): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.#watch.isLive) this.#watch.rest(walks);
  }

  /** In the result of the running call, if there is one. */
  #tell(note: string): void {
    const call = this.#calls.at(-1);
    if (call) call.notes.add(note);
    else if (!this.#told.has(note)) this.#remind(this.#host.agent(), note);
  }

  #remind(agent: Agent, text: string): void {
    this.#told.add(text);
    agent.inbox.remind({ section: 'conversation', origin: 'sandbox', text });
  }
}
