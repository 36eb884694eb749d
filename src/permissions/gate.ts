import { isAbsolute, resolve } from 'node:path';
import type { Config } from '../config/config.ts';
import { UsageError } from '../core/errors.ts';
import type { Decision, Gate, GatedCall, Grant, Mode, RuleEntry } from '../core/permission.ts';
import type { Workspace } from '../core/tool.ts';
import { findRepositoryRoot, realPath } from '../host/files.ts';
import { decide } from './decide.ts';
import { bypassBan, startingMode, stricter } from './modes.ts';
import { followLinks, isDirectory, judgePath, outsideBlock, type Policy, pathRules, restriction } from './paths.ts';
import {
  anchorsOf,
  configuredRules,
  coversCall,
  describeFlaw,
  namesTool,
  parseRule,
  parseRules,
  type Rule,
  restricts,
} from './rules.ts';
import { type Unsupported, unsupportedRestrictions } from './unsupported.ts';

/** What the main gate and its subagents' gates have in common. */
interface Shared {
  config: Config;
  workspace: Workspace;
  rules: Rule[];
  directories: string[];
  cycle: Mode[];
  unsupported: Unsupported[];
  /** The files whose allow rules count. Absent when all do. */
  managedOrigins?: string[];
}

export function createGate(config: Config, workspace: Workspace, notify: (text: string) => void): Gate {
  const { options, layers, settings } = config;
  const mode = startingMode(config, notify);
  const mayBypass = mode === 'bypassPermissions' || (options.allowDangerouslySkipPermissions && !bypassBan(config));
  const managed = layers.filter(({ scope }) => scope === 'managed');
  const managedOnly = managed.some(({ settings }) => settings.allowManagedPermissionRulesOnly);
  const shared: Shared = {
    config,
    workspace,
    rules: configuredRules(config),
    directories: [
      config.projectRoot,
      ...(options.addDir ?? []).map((folder) => existingFolder(config, folder)),
      ...(settings.permissions?.additionalDirectories ?? []).map((folder) => folderNamed(config, folder)),
    ],
    cycle: ['default', 'acceptEdits', 'plan', ...(mayBypass ? (['bypassPermissions'] as const) : [])],
    unsupported: unsupportedRestrictions(config),
    managedOrigins: managedOnly ? managed.map(({ origin }) => origin) : undefined,
  };
  for (const { notice } of shared.unsupported) notify(notice);
  const flawed = shared.rules.filter(({ flaw }) => flaw);
  for (const rule of flawed.filter(restricts)) {
    notify(`${describeFlaw(rule)} Until it is corrected, every ${rule.tool} call needs approval.`);
  }
  const [useless, ...more] = flawed.filter((rule) => !restricts(rule));
  if (useless) notify(`${describeFlaw(useless)} It is left out${more.length > 0 ? `, like ${more.length} more` : ''}.`);
  if (shared.rules.some((rule) => !rule.flaw && !counts(shared, rule))) {
    notify('The managed settings have allowManagedPermissionRulesOnly, so only their allow rules count.');
  }
  return new RuleGate(shared, mode);
}

function folderNamed({ cwd, home }: Config, name: string): string {
  const path = name.replace(/^~(?=\/|$)/, () => home);
  return realPath(resolve(cwd, path));
}

function existingFolder(config: Config, name: string): string {
  const folder = folderNamed(config, name);
  if (!isDirectory(folder)) throw new UsageError(`Cannot add ${name} as a working folder: ${folder} is not a folder.`);
  return folder;
}

function counts({ managedOrigins }: Shared, rule: Rule): boolean {
  return restricts(rule) || (!rule.flaw && (managedOrigins?.includes(rule.origin) ?? true));
}

class RuleGate implements Gate {
  readonly #shared: Shared;
  readonly #parent: RuleGate | undefined;
  /** A subagent's own deny rules, and those that held when it started. */
  readonly #limits: Rule[];
  readonly #worktree: string | undefined;
  #mode: Mode;
  #turnRules: Rule[] = [];

  constructor(shared: Shared, mode: Mode, parent?: RuleGate, limits: Rule[] = [], worktree?: string) {
    this.#shared = shared;
    this.#mode = mode;
    this.#parent = parent;
    this.#limits = limits;
    this.#worktree = worktree;
  }

  get mode(): Mode {
    return this.#parent ? stricter(this.#mode, this.#parent.mode) : this.#mode;
  }

  set mode(mode: Mode) {
    const ban = mode === 'bypassPermissions' && bypassBan(this.#shared.config);
    if (ban) throw new UsageError(ban);
    this.#mode = mode;
  }

  get cycle(): readonly Mode[] {
    return this.#shared.cycle;
  }

  get directories(): readonly string[] {
    return [...new Set(this.#shared.directories)];
  }

  get rules(): readonly Rule[] {
    const all = [...(this.#parent?.rules ?? this.#shared.rules), ...this.#limits, ...this.#turnRules];
    return all.filter((rule) => counts(this.#shared, rule));
  }

  async decide(call: GatedCall): Promise<Decision> {
    const decision = await decide(this.#policy(), call, this.#shared.unsupported);
    if (decision.behavior !== 'ask') return decision;
    const silencer = this.#silencer(decision);
    if (silencer) return { behavior: 'deny', reason: `${decision.reason}, and ${silencer}` };
    const { grant } = decision;
    // No offer of a rule that would not count, or of a mode that this subagent would not follow.
    const keepsOwnMode = this.#parent && this.#mode === 'default';
    const isFutile = (grant?.rules && this.#shared.managedOrigins) || (grant?.mode && keepsOwnMode);
    return isFutile ? { ...decision, grant: undefined } : decision;
  }

  canRead(path: string, real?: string): boolean {
    const policy = this.#policy();
    const rules = pathRules(policy, 'read');
    if (rules.length > 0 && restriction(policy, rules, resolve(path), real ?? followLinks(path))) return false;
    return !outsideBlock(policy.config, 'read') || judgePath(policy, 'read', path).level === 'allow';
  }

  hides(tool: string): boolean {
    return this.#lastingRules().some(
      (rule) => rule.behavior === 'deny' && !rule.pattern && !rule.flaw && namesTool(rule, tool),
    );
  }

  async matches(text: string, call: GatedCall): Promise<boolean> {
    const rule = parseRule({ behavior: 'ask', text, origin: 'a hook' }, anchorsOf(this.#shared.config));
    if (!rule.tool || coversCall(rule, call)) return true;
    const policy = { ...this.#policy(), rules: [rule] };
    for (const effect of call.effects.filter(({ kind }) => kind === rule.kind)) {
      if ('path' in effect && restriction(policy, [rule], effect.path, followLinks(effect.path))) return true;
      if (effect.kind === 'run' && (await (await import('./shell/judge.ts')).mayRun(policy, effect))) return true;
    }
    return false;
  }

  addRules(behavior: RuleEntry['behavior'], texts: string[]): Rule[] {
    const anchors = anchorsOf(this.#shared.config);
    const rules = texts.map((text) => parseRule({ behavior, text, origin: 'this run' }, anchors));
    for (const rule of rules) {
      if (rule.flaw) throw new UsageError(`${rule.text} is not understood: ${rule.flaw}.`);
      if (!counts(this.#shared, rule)) throw new UsageError('Only the managed settings may hold allow rules.');
    }
    this.#shared.rules.push(...rules);
    return rules;
  }

  async saveRules(behavior: RuleEntry['behavior'], texts: string[]): Promise<string> {
    // They hold for this run even if the file cannot be written.
    const rules = this.addRules(behavior, texts);
    const file = await (await import('../config/save-rules.ts')).saveRules(this.#shared.config, behavior, texts);
    for (const rule of rules) rule.origin = file;
    return file;
  }

  async removeRule({ behavior, text, origin }: RuleEntry): Promise<void> {
    if (isAbsolute(origin)) {
      await (await import('../config/save-rules.ts')).removeRule(this.#shared.config, origin, behavior, text);
    }
    this.#shared.rules = this.#shared.rules.filter(
      (rule) => rule.behavior !== behavior || rule.text !== text || rule.origin !== origin,
    );
  }

  async remember(grant: Grant): Promise<void> {
    if (this.#parent) return this.#parent.remember(grant);
    const { config, directories } = this.#shared;
    if (grant.mode) this.mode = grant.mode;
    if (grant.directory) directories.push(existingFolder(config, grant.directory));
    if (grant.rules?.length) await this.saveRules('allow', grant.rules);
  }

  addTurnRules({ allow, deny }: { allow?: string[]; deny?: string[] }, origin: string): void {
    const anchors = anchorsOf(this.#shared.config);
    this.#turnRules.push(
      ...parseRules(deny, { behavior: 'deny', origin }, anchors),
      ...parseRules(allow, { behavior: 'allow', origin }, anchors),
    );
  }

  endTurn(): void {
    this.#turnRules = [];
  }

  narrow({ mode = 'bypassPermissions', deny, cwd }: { mode?: Mode; deny?: string[]; cwd?: string }): Gate {
    const { config } = this.#shared;
    const limits = parseRules(deny, { behavior: 'deny', origin: "the subagent's definition" }, anchorsOf(config));
    const checkout = cwd && realPath(findRepositoryRoot(cwd) ?? cwd);
    const worktree = checkout && checkout !== config.projectRoot ? checkout : this.#worktree;
    return new RuleGate(this.#shared, mode, this, [...limits, ...this.#turnRules.filter(restricts)], worktree);
  }

  /** A turn's rules are left out, since the tool list must not change within a conversation. */
  #lastingRules(): Rule[] {
    return [...(this.#parent ? this.#parent.#lastingRules() : this.#shared.rules), ...this.#limits];
  }

  #policy(): Policy {
    const { config, workspace, directories } = this.#shared;
    return { config, workspace, directories, mode: this.mode, rules: this.rules, worktree: this.#worktree };
  }

  /** What turns a question into a denial. */
  #silencer(decision: Decision): string | undefined {
    if (this.#mode === 'dontAsk') return 'dontAsk mode never asks';
    if (this.#parent && this.#mode === 'plan' && !decision.readOnly) return 'this subagent only reads';
    if (this.#parent) return this.#parent.#silencer(decision);
    const layer = this.#shared.config.layers.find(({ settings }) => settings.permissions?.denyInsteadOfPrompting);
    return layer && `denyInsteadOfPrompting is set in ${layer.origin}`;
  }
}
