import { dirname, join } from 'node:path';
import type { Catalog } from '../config/catalog.ts';
import type { Connection } from '../config/connection.ts';
import type { AgentType } from '../config/definitions.ts';
import type { Background } from '../core/background.ts';
import type { JsonObject } from '../core/blocks.ts';
import { stateOf } from '../core/chain.ts';
import type { EntryContent, Log } from '../core/entry.ts';
import type { Emit } from '../core/event.ts';
import {
  type Check,
  type FrontmatterHooks,
  type HookEvent,
  type HookOutcome,
  type HookScope,
  type Hooks,
  mainLogOf,
  type Verdict,
} from '../core/hook.ts';
import { EFFORTS } from '../core/models.ts';
import type { Options } from '../core/options.ts';
import { type Gate, MODES } from '../core/permission.ts';
import type { Ask } from '../core/question.ts';
import type { Skipped } from '../core/section.ts';
import type { Effect, LanguageServers, Tool, Workspace } from '../core/tool.ts';
import type { Secrets } from '../host/mask.ts';
import { type GitAccess, type Worktree, worktreeEnv } from '../host/worktree.ts';
import type { ModelClient } from '../model/client.ts';
import type { AgentView } from '../prompt/look.ts';
import type { Pipeline } from '../prompt/pipeline.ts';
import type { Tuning } from '../prompt/request.ts';
import type { Checkpoints } from '../rewind/checkpoints.ts';
import { scratchCopy } from '../session/log.ts';
import { openSubagentLog, originalsOf } from '../session/open.ts';
import type { CompactAt } from './context-size.ts';
import { Inbox } from './inbox.ts';
import { createBackground } from './jobs.ts';
import type { Meter } from './meter.ts';
import type { ModelChoice, Models, Target } from './models.ts';
import { frontmatterHooksOf } from './own-hooks.ts';
import type { Sandbox } from './sandbox/sandbox.ts';
import { narrowTools } from './subagent-tools.ts';

/** What the settings come to at one time. */
export interface Setup {
  models: Models;
  catalog: Catalog;
  childEnv: Record<string, string>;
  limits: Pick<Options, 'maxTurns' | 'inspectOnly'> & {
    maxRetries: number;
    autoCompact: boolean;
    compactAt: CompactAt;
    autoPrune: boolean;
  };
  subagentModel: string | undefined;
  skillsRunShell: boolean;
  client(profile?: string): Promise<ModelClient>;
  /** A subagent's pipeline is made from its type. */
  pipelineFor(type?: AgentType): Omit<Pipeline, 'firstParty'>;
  toolsFor(agent: Agent): readonly Tool[];
  /** Whether an MCP server of that name offers any. */
  hasResources(server: string): boolean;
  gitAccess(): Promise<GitAccess>;
}

/** What all the agents of one run share. */
export interface Run {
  readonly meter: Meter;
  readonly hooks: Hooks;
  readonly languageServers: LanguageServers;
  readonly sandbox: Sandbox;
  readonly secrets: Secrets;
  /** Absent when there is nobody to ask. */
  readonly ask: Ask | undefined;
  readonly setup: Setup;
  /** Has a model decide. It throws when no verdict comes. */
  judge(agent: Agent, check: Check, signal: AbortSignal): Promise<Verdict>;
  /** Applies what has been saved in the settings since the last call. */
  refresh(): void;
  /** Tells the user, once each, of the files that need a fix. */
  report(skipped: readonly Skipped[]): void;
}

interface Parts {
  run: Run;
  log: Log;
  gate: Gate;
  emit: Emit;
  place: Pick<Workspace, 'cwd' | 'projectRoot' | 'outputDir'>;
  checkpoints: Checkpoints;
  choice: ModelChoice;
  inbox?: Inbox;
  /** Jobs that outlast this agent. */
  background?: Background;
  subagent?: { id: string; type: AgentType; parent: Agent; verdictTool?: Tool };
}

export const CHOICE_KEY = 'tuning';
const SHELL_KEY = 'shell';
/** Only the main agent talks with the user, leaves plan mode and gives the final answer. */
const MAIN_ONLY = new Set(['AskUserQuestion', 'ExitPlanMode', 'StructuredOutput']);

/** Owns one conversation. Nothing replaces a part of it: another conversation gets another agent. */
export class Agent implements HookScope {
  readonly run: Run;
  readonly log: Log;
  readonly gate: Gate;
  readonly emit: Emit;
  readonly checkpoints: Checkpoints;
  readonly inbox: Inbox;
  readonly background: Background;
  readonly workspace: Workspace;
  readonly subagent: HookScope['subagent'];
  readonly #parts: Parts;
  #choice: ModelChoice;
  /** A skill's model or a fallback. */
  #turnModel: Target | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.run = parts.run;
    this.log = parts.log;
    this.gate = parts.gate;
    this.emit = parts.emit;
    this.checkpoints = parts.checkpoints;
    this.#choice = parts.choice;
    this.inbox = parts.inbox ?? new Inbox();
    this.background = parts.background ?? createBackground(() => this);
    this.workspace = workspaceOf(parts, this);
    if (!parts.subagent) return;
    const { id, type, parent, verdictTool } = parts.subagent;
    this.subagent = { id, type: type.name, mainLog: mainLogOf(parent), checker: !!verdictTool };
  }

  get choice(): Readonly<ModelChoice> {
    return this.#choice;
  }

  /** For the next request. */
  get tuning(): Tuning {
    return this.run.setup.models.tuningFor({ ...this.#choice, ...this.target }, this.gate.mode === 'plan');
  }

  get target(): Target {
    const { model, profile } = this.#turnModel ?? this.#choice;
    return { model, profile };
  }

  get connection(): Connection {
    return this.run.setup.models.connectionOf(this.target);
  }

  get pipeline(): Pipeline {
    const { setup } = this.run;
    const pipeline = { ...setup.pipelineFor(this.#parts.subagent?.type), firstParty: this.connection.firstParty };
    return setup.models.learnedAt(this.target).refuses.has('system role')
      ? { ...pipeline, layout: 'portable' }
      : pipeline;
  }

  get frontmatter(): FrontmatterHooks[] {
    return frontmatterHooksOf(this, this.#parts.subagent);
  }

  get maxTurns(): number {
    const { subagent } = this.#parts;
    return subagent
      ? (subagent.type.maxTurns ?? subagent.parent.maxTurns)
      : (this.run.setup.limits.maxTurns ?? Infinity);
  }

  /** `user` is this agent, or a subagent that is offered no more than it is. */
  tools(user: Agent = this): readonly Tool[] {
    const { subagent } = this.#parts;
    if (!subagent) return this.run.setup.toolsFor(user);
    const offered = subagent.parent.tools(user).filter(({ name }) => !MAIN_ONLY.has(name));
    return narrowTools(offered, subagent.type.tools).concat(subagent.verdictTool ?? []);
  }

  /** What the sections see of it. */
  view(newTurn: boolean): AgentView {
    const { log, workspace, gate } = this;
    const canRead = (path: string): boolean => gate.canRead(path);
    return {
      newTurn,
      chain: log.chain,
      workspace,
      model: this.tuning.model,
      mode: gate.mode,
      tools: this.tools(),
      canRead,
    };
  }

  choose(change: Partial<ModelChoice>): void {
    this.#choice = { ...this.#choice, ...change };
    if (this.log.chain.length > 0) this.logChoice();
    this.emit({ type: 'status' });
  }

  logChoice(): void {
    const { models } = this.run.setup;
    const value = models.toKeep(this.#choice);
    if (models.isReachable(value) && JSON.stringify(value) !== JSON.stringify(stateOf(this.log.chain, CHOICE_KEY)))
      this.log.append({ type: 'state', key: CHOICE_KEY, value });
  }

  useForTurn(model: string | undefined): void {
    if (model) this.#turnModel = this.run.setup.models.pick(model, this.#choice);
  }

  /** Ends what a skill or a fallback has put in force. */
  endTurn(): void {
    this.#turnModel = undefined;
    this.gate.endTurn();
  }

  record(content: EntryContent): void {
    this.emit({ type: 'entry', entry: this.log.append(content) });
  }

  notify(level: 'info' | 'warning' | 'error', text: string): void {
    this.emit({ type: 'notice', level, text });
  }

  hook(event: HookEvent, fields: JsonObject, signal?: AbortSignal, effects?: Effect[]): Promise<HookOutcome> {
    return this.run.hooks.run(event, fields, this, signal, effects);
  }

  /** Tells the hooks that a question waits for the user. */
  announceQuestion(message: string): void {
    void this.hook('Notification', { message, notification_type: 'permission_prompt' });
  }

  judge(check: Check, signal: AbortSignal): Promise<Verdict> {
    return this.run.judge(this, check, signal);
  }

  /** A subagent, with a history of its own and no right that this agent lacks. Its events name `callId`; without one it is silent. */
  fork(
    id: string,
    type: AgentType,
    given: { callId?: string; model?: string; worktree?: Worktree; verdictTool?: Tool },
  ): Agent {
    const { callId, worktree, verdictTool } = given;
    const { models, subagentModel } = this.run.setup;
    const base = models.profileOf(type) ?? this.target;
    const model = models.requested(
      given.model || type.model || (type.profile ? undefined : subagentModel),
      models.describe(base),
    );
    const mode = MODES.find((known) => known === type.permissionMode);
    const conversation = this.subagent
      ? undefined
      : { workspace: () => this.workspace, protect: (paths: string[]) => this.checkpoints.protect(paths) };
    return new Agent({
      run: this.run,
      checkpoints: this.checkpoints,
      subagent: { id, type, parent: this, verdictTool },
      log: openSubagentLog(this.log, id),
      gate: this.gate.narrow({ mode, deny: type.disallowedTools, cwd: worktree?.root, conversation }),
      emit: (event) => callId && this.emit({ parentCallId: callId, ...event }),
      place: { ...this.#parts.place, ...(worktree && { cwd: worktree.path, projectRoot: worktree.root }) },
      choice: {
        ...(model ? models.pick(model, base) : base),
        effort: EFFORTS.find((effort) => effort === type.effort) ?? this.#choice.effort,
      },
    });
  }

  /** A silent copy in memory, to try a step on. */
  scratch(): Agent {
    const choice = { ...this.#choice, ...this.target };
    const copy = new Agent({ ...this.#parts, choice, log: scratchCopy(this.log), inbox: undefined, emit: () => {} });
    copy.inbox.remind(...this.inbox.reminders);
    return copy;
  }
}

function workspaceOf({ place, log, run }: Parts, agent: Agent): Workspace {
  return {
    ...place,
    locate: (path) => run.sandbox.locate(agent, path),
    runHook: (launch, start) => run.sandbox.runHook(agent, launch, start),
    get earlierOutputDirs() {
      return originalsOf(log).map((id) => join(dirname(place.outputDir), id));
    },
    get env() {
      return { ...run.setup.childEnv, ...worktreeEnv(place.projectRoot, run.setup.childEnv), ...run.hooks.exported };
    },
    get shellCwd() {
      const moved = stateOf<{ from: string; to: string }>(log.chain, SHELL_KEY);
      // A conversation that goes on in another folder starts its shell there.
      return moved?.from === place.cwd ? moved.to : place.cwd;
    },
    moveShell(to) {
      if (to !== this.shellCwd) log.append({ type: 'state', key: SHELL_KEY, value: { from: place.cwd, to } });
    },
  };
}
