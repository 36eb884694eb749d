import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import type { Places } from '../config/places.ts';
import { removeRule, saveRules } from '../config/save-rules.ts';
import { UsageError } from '../core/errors.ts';
import type { Decision, Gate, GatedCall, GatedConversation, Grant, Mode, RuleEntry } from '../core/permission.ts';
import type { Confinement, Found, Search } from '../core/sandbox.ts';
import { findRepositoryRoot, isDirectory, isInside, realPath } from '../host/files.ts';
import {
  counts,
  flagRules,
  folderNamed,
  type GateConfig,
  type PermissionFlags,
  type Permissions,
} from './configured.ts';
import { confinementOf, searchOf } from './confinement.ts';
import { decide } from './decide.ts';
import { judgeHost } from './hosts.ts';
import { bypassBan, stricter } from './modes.ts';
import { neverCopied } from './never-copied.ts';
import { followLinks, judgePath, outsideBlock, type Policy, pathRules, restriction } from './paths.ts';
import { anchorsOf, coversCall, namesTool, parseRule, parseRules, type Rule, restricts } from './rules.ts';
import { isMasked, judgeSecret } from './secret-reads.ts';
import { mayRun } from './shell/judge.ts';

/** What a gate needs of the run. */
interface GateHost extends GatedConversation {
  /** As the settings are now. */
  permissions(): Permissions;
  /** Why there is no sandbox: as far as is known now, and once it has been tried. */
  sandbox: { readonly problem: string | undefined; probe(): Promise<string | undefined> };
  /** Runs a change that the user asked for to a settings file, and loads the result. */
  changeSettings<Result>(change: () => Promise<Result>): Promise<Result>;
}

/** What the main gate and its subagents' gates have in common: the settings, and what this run has added to them. */
interface Shared extends GateHost {
  rules: Rule[];
  directories: string[];
  mayBypass: boolean;
}

export function createGate(host: GateHost, flags: PermissionFlags): Gate {
  const { config, mode } = host.permissions();
  return new RuleGate({
    ...host,
    rules: flagRules(config, flags),
    directories: (flags.addDir ?? []).map((folder) => existingFolder(config, folder)),
    mayBypass: mode === 'bypassPermissions' || Boolean(flags.allowDangerouslySkipPermissions),
  });
}

const isSame = (one: RuleEntry, other: RuleEntry): boolean =>
  one.behavior === other.behavior && one.text === other.text && one.origin === other.origin;

function existingFolder(config: Places, name: string): string {
  const folder = folderNamed(config, name);
  if (!isDirectory(folder)) throw new UsageError(`Cannot add ${name} as a working folder: ${folder} is not a folder.`);
  return folder;
}

class RuleGate implements Gate {
  readonly #shared: Shared;
  readonly #parent: RuleGate | undefined;
  /** A subagent's own deny rules, and those that held when it started. */
  readonly #limits: Rule[];
  readonly #worktree: string | undefined;
  #conversation: GatedConversation;
  #chosenMode: Mode | undefined;
  #turnRules: Rule[] = [];

  constructor(shared: Shared, mode?: Mode, parent?: RuleGate, limits: Rule[] = [], worktree?: string) {
    this.#shared = this.#conversation = shared;
    this.#chosenMode = mode;
    this.#parent = parent;
    this.#limits = limits;
    this.#worktree = worktree;
  }

  get #config(): GateConfig {
    return this.#shared.permissions().config;
  }

  /** Its own, before the parent's limits it. */
  get #mode(): Mode {
    const { mode: configured, isModeImplied, autoBan } = this.#shared.permissions();
    const mode = this.#chosenMode ?? configured;
    const givesWay = isModeImplied && !this.#chosenMode;
    if (mode === 'auto' && (autoBan || (givesWay && this.#shared.sandbox.problem))) return 'default';
    return mode === 'bypassPermissions' && bypassBan(this.#config.layers) && !this.#parent ? 'default' : mode;
  }

  get mode(): Mode {
    return this.#parent ? stricter(this.#mode, this.#parent.mode) : this.#mode;
  }

  /** A subagent with a stricter mode of its own stays within its parent's sandbox. */
  get confines(): boolean {
    return Boolean(this.#parent?.confines || this.mode === 'auto' || this.#shared.permissions().sandbox.enabled);
  }

  setMode(mode: Mode): void {
    const { autoBan } = this.#shared.permissions();
    if (mode === 'auto' && autoBan) throw new UsageError(autoBan);
    if (mode === 'bypassPermissions' && !this.cycle.includes(mode)) {
      throw new UsageError(
        bypassBan(this.#config.layers) ?? 'bypassPermissions needs a start with --allow-dangerously-skip-permissions.',
      );
    }
    if (this.#parent) this.#parent.setMode(mode);
    else this.#chosenMode = mode;
  }

  get cycle(): readonly Mode[] {
    const mayBypass = this.#shared.mayBypass && !bypassBan(this.#config.layers);
    const hasAuto = !this.#shared.permissions().autoBan && !this.#shared.sandbox.problem;
    const modes = ['default', 'acceptEdits', 'plan', hasAuto && 'auto', mayBypass && 'bypassPermissions'] as const;
    return modes.filter((mode) => mode !== false);
  }

  get directories(): readonly string[] {
    return [...new Set([...this.#shared.permissions().directories, ...this.#shared.directories])];
  }

  get rules(): readonly Rule[] {
    const permissions = this.#shared.permissions();
    const all = [...(this.#parent?.rules ?? this.#lastingRules()), ...this.#limits, ...this.#turnRules];
    return all.filter((rule) => counts(permissions, rule));
  }

  async decide(call: GatedCall): Promise<Decision> {
    const { managedOrigins } = this.#shared.permissions();
    const decision = await this.#decideWithRewind(call);
    if (decision.behavior !== 'ask') return decision;
    const flag = this.#usable(decision.flag);
    const whyNot = this.#whyNotAsk(decision);
    if (whyNot) return { behavior: 'deny', reason: `${decision.reason}, and ${whyNot}`, flag };
    const { grant } = decision;
    // No offer of a rule that would not count, or of a mode that this subagent would not follow.
    const keepsOwnMode = this.#parent && this.#mode === 'default';
    const isFutile = (grant?.rules && managedOrigins) || (grant?.mode && keepsOwnMode);
    return { ...decision, flag, grant: isFutile ? undefined : grant };
  }

  /** No advice to pass a flag that the settings rule out. */
  #usable(flag = ''): string | undefined {
    if (flag.includes('--allowedTools') && this.#shared.permissions().managedOrigins) return undefined;
    return flag.includes('bypassPermissions') && bypassBan(this.#config.layers) ? undefined : flag || undefined;
  }

  confinement(paths: readonly string[], gaps: readonly string[], found: Partial<Found> = {}): Confinement {
    return confinementOf(this.#policy(true), paths, gaps, { shared: [], unreadable: [], unwritable: [], ...found });
  }

  search(): Search {
    return searchOf(this.#policy(true));
  }

  get mayAsk(): boolean {
    return !this.#whyNotAsk({ behavior: 'ask', reason: '' });
  }

  judgeHost(host: string, port: number): Decision {
    const decision = judgeHost(this.#policy(true), host, port);
    const whyNot = decision.behavior === 'ask' && this.#whyNotAsk(decision);
    return whyNot ? { behavior: 'deny', reason: `${decision.reason}, and ${whyNot}` } : decision;
  }

  canRead(path: string, real?: string): boolean {
    return this.canList(path, real) && !judgeSecret(this.#policy(), path, real);
  }

  canList(path: string, real?: string): boolean {
    const policy = this.#policy();
    const rules = pathRules(policy, 'read');
    if (rules.length > 0 && restriction(policy, rules, resolve(path), real ?? followLinks(path))) return false;
    return !outsideBlock(policy.config, 'read') || judgePath(policy, 'read', path).level === 'allow';
  }

  masks(path: string): boolean {
    return isMasked(this.#policy(), path);
  }

  hides(tool: string, server?: string): boolean {
    return this.#lastingRules().some(
      (rule) => rule.behavior === 'deny' && !rule.pattern && !rule.flaw && namesTool(rule, tool, server),
    );
  }

  async matches(text: string, call: GatedCall): Promise<boolean> {
    const rule = parseRule({ behavior: 'ask', text, origin: 'a hook' }, anchorsOf(this.#config));
    if (!rule.tool || coversCall(rule, call)) return true;
    const policy = { ...this.#policy(), rules: [rule] };
    for (const effect of call.effects.filter(({ kind }) => kind === rule.kind)) {
      if ('path' in effect && restriction(policy, [rule], effect.path, followLinks(effect.path))) return true;
      if (effect.kind === 'run' && (await mayRun(policy, effect))) return true;
    }
    return false;
  }

  addRules(behavior: RuleEntry['behavior'], texts: string[]): Rule[] {
    const anchors = anchorsOf(this.#config);
    const rules = texts.map((text) => parseRule({ behavior, text, origin: 'this run' }, anchors));
    for (const rule of rules) {
      if (rule.flaw) throw new UsageError(`${rule.text} is not understood: ${rule.flaw}.`);
      if (!counts(this.#shared.permissions(), rule))
        throw new UsageError('Only the managed settings may hold allow rules.');
    }
    this.#shared.rules.push(...rules);
    return rules;
  }

  async saveRules(behavior: RuleEntry['behavior'], texts: string[]): Promise<string> {
    // They hold for this run even if the file cannot be written.
    const rules = this.addRules(behavior, texts);
    const file = await this.#shared.changeSettings(() => saveRules(this.#config, behavior, texts));
    for (const rule of rules) rule.origin = file;
    // Where this run reads that file, the file now decides how long they hold.
    const loaded = this.#shared.permissions().rules;
    this.#shared.rules = this.#shared.rules.filter((rule) => !loaded.some((other) => isSame(rule, other)));
    return file;
  }

  async removeRule(rule: RuleEntry): Promise<void> {
    const { origin, behavior, text } = rule;
    if (isAbsolute(origin)) await this.#shared.changeSettings(() => removeRule(this.#config, origin, behavior, text));
    this.#shared.rules = this.#shared.rules.filter((other) => !isSame(rule, other));
  }

  async remember(grant: Omit<Grant, 'label'>): Promise<void> {
    if (grant.mode) this.setMode(grant.mode);
    if (grant.directory) this.#shared.directories.push(existingFolder(this.#config, grant.directory));
    if (grant.rules?.length) await this.saveRules('allow', grant.rules);
  }

  addTurnRules({ allow, deny }: { allow?: string[]; deny?: string[] }, origin: string): void {
    const anchors = anchorsOf(this.#config);
    this.#turnRules.push(
      ...parseRules(deny, { behavior: 'deny', origin }, anchors),
      ...parseRules(allow, { behavior: 'allow', origin }, anchors),
    );
  }

  endTurn(): void {
    this.#turnRules = [];
  }

  narrow({ mode = 'bypassPermissions', deny, cwd, conversation }: Parameters<Gate['narrow']>[0]): Gate {
    const config = this.#config;
    const limits = parseRules(deny, { behavior: 'deny', origin: "the subagent's definition" }, anchorsOf(config));
    const checkout = cwd && realPath(findRepositoryRoot(cwd) ?? cwd);
    const worktree = checkout && checkout !== config.projectRoot ? checkout : this.#worktree;
    const gate = new RuleGate(this.#shared, mode, this, [...limits, ...this.#turnRules.filter(restricts)], worktree);
    gate.#conversation = conversation ?? this.#conversation;
    return gate;
  }

  /** A turn's rules are left out, since the tool list must not change within a conversation. */
  #lastingRules(): Rule[] {
    if (this.#parent) return [...this.#parent.#lastingRules(), ...this.#limits];
    return [...this.#shared.permissions().rules, ...this.#shared.rules];
  }

  #policy(confines = this.confines): Policy {
    const { mode, rules, directories } = this;
    const { sandbox } = this.#shared.permissions();
    return {
      config: this.#config,
      workspace: this.#conversation.workspace(),
      directories,
      mode,
      rules: confines ? [...rules, ...sandbox.rules] : rules,
      worktree: this.#worktree,
      sandbox,
      confines,
      sandboxProblem: () => this.#shared.sandbox.probe(),
    };
  }

  async #decideWithRewind(call: GatedCall): Promise<Decision> {
    const { unsupported } = this.#shared.permissions();
    const policy = this.#policy();
    const changed: string[] = [];
    const decision = await decide({ ...policy, isRestorable: (path) => changed.push(path) > 0 }, call, unsupported);
    if (decision.behavior === 'deny' || changed.length === 0) return decision;
    const gaps = await this.#beyondRewind(call, changed);
    const isRestorable = (path: string): boolean => !gaps.some((gap) => isInside(path, gap));
    return gaps.length > 0 ? decide({ ...policy, isRestorable }, call, unsupported) : decision;
  }

  /** A file tool's file is saved first, if it may be copied and stored. A command is covered as far as a snapshot reaches. */
  async #beyondRewind({ effects }: GatedCall, changed: string[]): Promise<string[]> {
    const config = this.#config;
    // A subagent's checkout goes by the project's names here. It holds only copies and the subagent's own work.
    const users = changed.filter((path) => !this.#worktree || !isInside(config.projectRoot, path));
    const by = effects.some(({ kind }) => kind === 'run') ? undefined : 'tool';
    const uncopied = by ? users.filter(neverCopied(config, this.rules)).filter((path) => existsSync(path)) : [];
    return [...uncopied, ...((await this.#conversation.protect?.(users, by)) ?? []).map(({ path }) => path)];
  }

  /** What turns a question into a denial. */
  #whyNotAsk(decision: Decision): string | undefined {
    if (this.#mode === 'dontAsk') return 'dontAsk mode never asks';
    if (this.#parent && this.#mode === 'plan' && !decision.readOnly) return 'this subagent only reads';
    if (this.#parent) return this.#parent.#whyNotAsk(decision);
    const layer = this.#config.layers.find(({ settings }) => settings.permissions?.denyInsteadOfPrompting);
    return layer && `denyInsteadOfPrompting is set in ${layer.origin}`;
  }
}
