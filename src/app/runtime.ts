import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { Agent, CHOICE_KEY, type Run } from '../agent/agent.ts';
import type { Inbox } from '../agent/inbox.ts';
import { createBackground, takeUpJobs } from '../agent/jobs.ts';
import { judge } from '../agent/judge.ts';
import { Meter } from '../agent/meter.ts';
import type { KeptChoice, Learned, ModelChoice } from '../agent/models.ts';
import { resumedChoice } from '../agent/resumed-choice.ts';
import { Sandbox } from '../agent/sandbox/sandbox.ts';
import { logUnheard } from '../agent/stage.ts';
import { type Config, loadConfig } from '../config/config.ts';
import { findPlaces, optionsIn, shortPath } from '../config/places.ts';
import { saveHost } from '../config/save-rules.ts';
import { stateOf } from '../core/chain.ts';
import type { Log } from '../core/entry.ts';
import { attempt, messageOf } from '../core/errors.ts';
import type { Emit } from '../core/event.ts';
import type { Gate, Mode } from '../core/permission.ts';
import type { Ask } from '../core/question.ts';
import { clip } from '../core/text.ts';
import { HookRunner } from '../hooks/runner.ts';
import { Secrets } from '../host/mask.ts';
import { LspHub } from '../lsp/hub.ts';
import { createMcpHub, type McpHub } from '../mcp/hub.ts';
import { createGate } from '../permissions/gate.ts';
import { isRequired } from '../permissions/sandbox-settings.ts';
import type { Checkpoints } from '../rewind/checkpoints.ts';
import { asConversation, isPrompt } from '../session/log.ts';
import { newConversation, openConversation } from '../session/open.ts';
import { outputFolder } from '../session/stored.ts';
import { changedSettings } from './config-report.ts';
import { elicit } from './elicitation.ts';
import { hookReporter, vetChange } from './hook-events.ts';
import { keepMode, resumeMode } from './kept-mode.ts';
import { LeftConversations, subagentsOf } from './left-conversations.ts';
import { firstNotices, skipReporter } from './notices.ts';
import { checkpointsFor, repairAfterKill } from './rewind.ts';
import { deriveSetup, type RunSetup } from './setup.ts';

/** What an agent takes over from an earlier one. */
interface Inherited {
  inbox?: Inbox;
  outputDir?: string;
  checkpoints?: Checkpoints;
  choice?: ModelChoice;
}

/** Owns what outlasts a conversation: the settings as they are now, the servers, the gate, the jobs, the cost, and which agent is current. */
export class Runtime implements Run {
  readonly meter: Meter;
  readonly hooks = new HookRunner({
    listed: () => this.#setup.hooks,
    inFrontmatter: (source) => this.#setup.hooksIn(source),
    callTool: (...call) => this.mcp.callTool(...call),
    wake: (piece) => {
      this.#agent.inbox.wake(piece);
      this.#agent.emit({ type: 'hook-wake' });
    },
  });
  readonly judge = judge;
  readonly ask: Ask | undefined;
  readonly mcp: McpHub;
  readonly sandbox: Sandbox;
  readonly secrets = new Secrets();
  readonly languageServers = new LspHub(
    () => this.config,
    (text) => this.#warn([text]),
    () => (this.sandbox.holdsServers ? (launch) => this.sandbox.confineApart(launch) : undefined),
  );
  readonly report = skipReporter(
    () => this.config.cwd,
    (text) => this.#warn([text]),
  );
  readonly left = new LeftConversations();
  readonly #emit: Emit;
  readonly #gate: Gate;
  readonly #background = createBackground(() => this.#agent);
  readonly #learned = new Map<string, Learned>();
  #toHooks: Emit | undefined;
  #setup: RunSetup;
  #agent!: Agent;
  #starting: Promise<void> = Promise.resolve();
  #probing: Promise<void> = Promise.resolve();

  /** Starts nothing, so that a refusal of the options leaves no lock or server behind. */
  constructor(config: Config, emit: Emit, ask: Ask) {
    const { options } = config;
    this.#emit = (event) => {
      emit(event);
      this.#toHooks?.(event);
      if (event.type === 'turn-start' || event.type === 'turn-end') keepMode(this.#agent, this.config.options);
      if (event.type === 'turn-end') this.left.handOverCommands();
    };
    this.ask = options.audience === 'none' ? undefined : ask;
    this.meter = new Meter(options.maxBudgetUsd);
    this.mcp = createMcpHub(emit, {
      roots: () => [...new Set([this.config.cwd, ...this.#gate.directories])],
      elicit: (question) => elicit(this.#agent, options.answerElicitation, question),
    });
    this.#setup = this.#derive(config);
    this.sandbox = new Sandbox({
      places: () => this.config,
      agent: () => this.#agent,
      settings: () => this.#setup.permissions.sandbox,
      saveHost: (host, scope) => this.changeSettings(() => saveHost(this.config, host, scope)),
      onFirstUse: () => this.languageServers.stopUnconfined(),
    });
    const host = {
      sandbox: this.sandbox,
      permissions: () => this.#setup.permissions,
      workspace: () => this.#agent.workspace,
      changeSettings: this.changeSettings,
      protect: (paths: string[], by?: 'tool') => this.#agent.checkpoints.protect(paths, by),
    };
    this.#gate = createGate(host, options);
    this.#newAgent(newConversation({ ...config, options: { sessionPersistence: false } }), this.#setup.models.initial);
    this.#warn(new Set(this.#setup.notices));
  }

  get setup(): RunSetup {
    return this.#setup;
  }

  get config(): Config {
    return this.#setup.config;
  }

  get agent(): Agent {
    return this.#agent;
  }

  /** Opens the conversation that the options ask for, and starts the servers and the SessionStart hooks. */
  async start(): Promise<void> {
    const { log, source, notices } = await openConversation(this.config);
    this.#warn([...notices, ...(this.config.options.inspectOnly ? [] : repairAfterKill(this.config))]);
    this.mcp.update(this.config, this.config.mcp.servers);
    this.#begin(log, source, { inbox: this.#agent.inbox });
    resumeMode(this.#agent, this.config.options);
    // A refusal is on the first screen, or ends the run.
    if (!this.#agent.connection.keyAdvice) this.#tellEndpoint();
    this.#probing = this.#probeSandbox();
    takeUpJobs(this.#agent);
    if (!this.config.options.inspectOnly)
      for (const text of firstNotices(this.config)) this.#agent.notify('info', text);
  }

  /** What a turn waits for. A person need not wait for the servers. */
  async ready(): Promise<void> {
    await Promise.all([this.#starting, this.#probing, this.config.options.audience !== 'repl' && this.mcp.settled()]);
  }

  setMode(mode: Mode): void {
    this.#agent.gate.setMode(mode);
    keepMode(this.#agent, this.config.options);
    this.#emit({ type: 'status' });
  }

  /** Goes on in another conversation, as `/clear`, `/resume` and `/branch` do. Background work goes on. */
  async switchTo(log: Log, cause: 'clear' | 'resume' | 'fork'): Promise<void> {
    const left = this.#agent;
    const checkpoints = this.left.take(log.id)?.checkpoints;
    await this.#starting;
    await this.#leave(cause === 'fork' ? 'other' : cause, cause !== 'fork' && left.log.chain.some(isPrompt));
    // A copy has yet to hear what the original had not.
    this.#begin(log, cause, { inbox: cause === 'fork' ? left.inbox : left.inbox.forAnother(), checkpoints });
    takeUpJobs(this.#agent);
    this.left.add(left);
    this.#emit(cause === 'fork' ? { type: 'status' } : { type: 'conversation', cause });
    this.#tellEndpoint();
    resumeMode(this.#agent, this.config.options);
    if (left.log.path && subagentsOf(left).length > 0)
      left.notify(
        'info',
        `Subagents go on, and report here. To rewind their changes, /resume ${left.log.id.slice(0, 8)} first.`,
      );
  }

  /** Goes on in another folder, under that folder's settings. When it throws, nothing has changed. */
  async moveTo(cwd: string): Promise<void> {
    const options = optionsIn(this.config.options, cwd);
    // --trust-project spoke for one project only.
    if (findPlaces(options).projectRoot !== this.config.projectRoot) options.trustProject = false;
    const setup = this.#derive(loadConfig(options));
    const { log, inbox, workspace } = this.#agent;
    await this.#starting;
    await this.#leave('other');
    await this.languageServers.stop();
    this.mcp.update(this.config, []);
    const inherited = { inbox, outputDir: workspace.outputDir, choice: this.#apply(setup) };
    const { id, name, entries } = asConversation(log);
    if (entries.some(isPrompt)) {
      this.#begin(log, 'resume', inherited);
      return this.#tellEndpoint();
    }
    // One that has not begun is stored with the folder in which it does.
    const fresh = newConversation(this.config, id);
    if (name) fresh.rename(name);
    this.#begin(fresh, 'startup', inherited);
  }

  async end(reason: string): Promise<void> {
    attempt(() => logUnheard(this.#agent));
    await Promise.all([this.#background.stopAll(), this.#probing]);
    this.sandbox.close();
    await this.#leave(reason);
    this.left.add(this.#agent);
    await this.left.closeAll();
  }

  /** Throws what a new start would, given the settings files as they are now. */
  checkSettings(): void {
    this.#derive(loadConfig(this.config.options));
  }

  async #leave(reason: string, followsJobs = false): Promise<void> {
    // A subagent may have left a checkpoint open.
    await this.#agent.checkpoints.endTurn(followsJobs);
    if (!this.config.options.inspectOnly) await this.#agent.hook('SessionEnd', { reason });
    this.meter.store(this.#agent.log);
  }

  refresh(tell = true): void {
    const shown = (path: string): string => shortPath(this.config, path);
    this.config.watched.refresh(
      (path) => {
        const changed = this.#reload();
        if (tell && changed.length > 0)
          this.#agent.notify('info', `Applied the change in ${shown(path)}: ${clip(changed.join(', '), 200)}.`);
      },
      (path, error) => this.#warn([`Going on with the last good values of ${shown(path)}. ${messageOf(error)}`]),
      (path, apply) => (tell ? vetChange(this, path, apply) : apply()),
    );
  }

  /** For a change that the user has asked for here, which needs no notice. */
  readonly changeSettings = <Result>(change: () => Promise<Result>): Promise<Result> => {
    this.refresh();
    return change()
      .finally(this.sandbox.pauseSweeping())
      .finally(() => this.refresh(false));
  };

  /** Names what has changed. When it throws, nothing has. */
  #reload(): string[] {
    const { config } = this;
    this.#agent.choose(this.#apply(this.#derive(loadConfig(config.options, config.watched))));
    return changedSettings(config, this.config);
  }

  /** Returns what becomes of the choice of model. */
  #apply(setup: RunSetup): ModelChoice {
    const before = this.#setup;
    this.#setup = setup;
    const { config, models, notices } = this.#setup;
    this.#warn(notices.filter((notice) => !before.notices.includes(notice)));
    this.mcp.update(config, config.mcp.servers);
    void this.languageServers.stop(config.layers);
    const [{ model, profile, effort }, old] = [models.initial, before.models.initial];
    // A conversation that the user has moved to another profile stays there.
    const { choice } = this.#agent;
    const follows = choice.profile === old.profile && (model !== old.model || profile !== old.profile);
    return {
      model: follows || !models.isAvailable(choice.model) ? model : choice.model,
      profile: follows ? profile : choice.profile,
      effort: effort === old.effort ? choice.effort : effort,
    };
  }

  /** Where it is wanted and missing, one line says so. */
  async #probeSandbox(): Promise<void> {
    const { mode, autoBan, sandbox } = this.#setup.permissions;
    if (this.config.options.inspectOnly || !(sandbox.enabled || (mode === 'auto' && !autoBan))) return;
    // The first screen comes first.
    await setImmediate();
    const problem = await this.sandbox.probe();
    if (!problem) return;
    this.#warn([
      `Commands ${this.#gate.confines && isRequired(sandbox) ? 'are denied' : 'ask first'}, since ${problem}.`,
    ]);
    this.#emit({ type: 'status' });
  }

  #derive(config: Config): RunSetup {
    return deriveSetup(config, this.mcp, this.#learned);
  }

  #begin(log: Log, source: string, inherited: Inherited): void {
    const kept = stateOf<KeptChoice>(log.chain, CHOICE_KEY);
    const choice = resumedChoice(this.#setup.models, this.config.options, kept, inherited.choice ?? this.#agent.choice);
    const agent = this.#newAgent(log, choice, inherited);
    this.#toHooks = this.config.options.inspectOnly ? undefined : hookReporter(this);
    this.#starting = agent
      .hook('SessionStart', { source, model: agent.tuning.model.id })
      .then(({ context }) => agent.inbox.remind(...context));
  }

  /** Says when a conversation that has just been opened does not go on where it was held. */
  #tellEndpoint(): void {
    const { log, choice, connection } = this.#agent;
    const [held, now] = [stateOf<KeptChoice>(log.chain, CHOICE_KEY)?.origin, connection.baseUrl.origin];
    if (!this.#setup.models.isReachable(choice)) this.#warn([connection.keyAdvice ?? '']);
    else if (held && held !== now) this.#warn([`This conversation was held at ${held}, and goes on at ${now}.`]);
  }

  #newAgent(log: Log, choice: ModelChoice, { inbox, outputDir, checkpoints }: Inherited = {}): Agent {
    const { config } = this;
    const [gate, emit, background] = [this.#gate, this.#emit, this.#background];
    // A conversation that is only read has the id of a stored one, whose output it must leave alone.
    const place = {
      cwd: config.cwd,
      projectRoot: config.projectRoot,
      outputDir: outputDir ?? outputFolder(config, log.path ? log.id : randomUUID()),
    };
    checkpoints ??= checkpointsFor(config, log, {
      gate,
      emit,
      hooks: () => this.#setup.hooks,
      jobs: () => background.running(),
    });
    this.#agent = new Agent({ run: this, log, gate, emit, place, checkpoints, choice, inbox, background });
    return this.#agent;
  }

  #warn(texts: Iterable<string>): void {
    for (const text of texts) this.#emit({ type: 'notice', level: 'warning', text });
  }
}
