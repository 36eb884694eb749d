import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import hookTexts from '../../prompts/hooks.md';
import { isObject } from '../config/json-file.ts';
import { maskInText } from '../config/secrets.ts';
import type { JsonObject, Piece } from '../core/blocks.ts';
import type { HookOutcome } from '../core/hook.ts';
import type { Decision } from '../core/permission.ts';
import { clip } from '../core/text.ts';
import { phrases } from '../core/wording.ts';
import type { Firing, HookResult } from './execute.ts';

const say = phrases(hookTexts);
const MAX_TEXT = 10_000;
const PRINTS_CONTEXT = ['SessionStart', 'UserPromptSubmit'];
const CAN_BLOCK = ['UserPromptSubmit', 'PostToolUse', 'PostToolUseFailure', 'Stop', 'SubagentStop', 'PreCompact'];
const BEHAVIORS = new Map<unknown, Decision['behavior']>([
  ['allow', 'allow'],
  ['approve', 'allow'],
  ['ask', 'ask'],
  ['defer', 'ask'],
  ['deny', 'deny'],
  ['block', 'deny'],
]);

const textOr = (value: unknown, otherwise = ''): string => (typeof value === 'string' && value.trim()) || otherwise;
const objectOr = (value: unknown): JsonObject => (isObject(value) ? value : {});

function jsonIn(stdout: string): JsonObject | undefined {
  try {
    return stdout.trimStart().startsWith('{') ? (JSON.parse(stdout.trim()) as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

/** What one hook's exit code and output mean for its event. Tells the user what is meant for them. */
export function interpret(result: HookResult, { event, scope }: Firing): HookOutcome {
  const { hook, stdout, exitCode } = result;
  const stderr = result.stderr.trim();
  const name = `the ${event} hook \`${clip(maskInText(hook.label), 80)}\` in ${hook.origin}`;
  const tell = (level: 'info' | 'warning', text: string): void =>
    scope.emit({ type: 'notice', level, text: clip(text, MAX_TEXT) });
  const piece = (text: string): Piece => ({ section: 'hook', origin: `${event} hook in ${hook.origin}`, text });
  const fit = (text: string): string => spill(text, scope.workspace.outputDir);
  const json = result.failure ? undefined : jsonIn(stdout);
  const specific = objectOr(json?.hookSpecificOutput);
  const outcome: HookOutcome = { context: [] };

  const plain = !json && exitCode === 0 && PRINTS_CONTEXT.includes(event) ? stdout.trim() : '';
  const context = textOr(specific.additionalContext, plain);
  if (context) outcome.context.push(piece(say('context', { event, text: fit(context) })));
  if (textOr(json?.systemMessage)) tell('info', textOr(json?.systemMessage));
  if (json?.continue === false) outcome.stop = textOr(json.stopReason, `Stopped by ${name}.`);

  const isGuard = event === 'PreToolUse' || event === 'PermissionRequest';
  const answer = event === 'PermissionRequest' ? objectOr(specific.decision) : specific;
  const wanted = event === 'PreToolUse' ? (specific.permissionDecision ?? json?.decision) : answer.behavior;
  const isGarbled = isGuard && exitCode !== 2 && (wanted ? !BEHAVIORS.has(wanted) : !json && /^\s*\{/.test(stdout));
  const failure = result.failure ?? (isGarbled ? 'gave an answer that cannot be read' : undefined);
  const problem = failure ?? (exitCode === 0 || (json && exitCode !== 2) ? undefined : `exited with ${exitCode}`);
  const complaint = `${name} ${problem}${stderr && `: ${clip(stderr, 500)}`}`;
  const { onFailure } = hook.handler;
  const failsShut = problem !== undefined && exitCode !== 2 && onFailure === 'block';
  const given = textOr(answer.permissionDecisionReason ?? answer.message ?? json?.reason);
  const reason = failsShut ? complaint : fit(exitCode === 2 ? stderr || given : given);
  const decided = (behavior: Decision['behavior']): Decision => ({
    behavior,
    reason: failsShut ? complaint : `${name} said ${reason ? `"${reason}"` : behavior}`,
  });

  const blocks = exitCode === 2 || failsShut;
  if (event === 'PreToolUse' ? blocks : isGuard && failsShut) return { ...outcome, decision: decided('deny') };
  if (CAN_BLOCK.includes(event) && (blocks || json?.decision === 'block')) {
    const text = reason || 'It gave no reason.';
    const isForUser = event === 'UserPromptSubmit' || event === 'PreCompact';
    return { ...outcome, block: piece(isForUser ? text : say('objection', { event, text })) };
  }
  if (problem && !hook.off) tell('warning', `T${complaint.slice(1)}`);
  const behavior = isGuard ? BEHAVIORS.get(wanted) : undefined;
  if (isGuard && (failure || exitCode === 2) && behavior !== 'deny' && onFailure !== 'continue') {
    return { ...outcome, decision: { behavior: 'ask', reason: complaint } };
  }
  if (behavior) outcome.decision = decided(behavior);
  if (behavior === 'deny' && answer.interrupt === true) outcome.stop ??= reason || `Stopped by ${name}.`;
  if (isGuard && isObject(answer.updatedInput)) outcome.updatedInput = answer.updatedInput;
  const replacement = specific.updatedToolOutput ?? specific.updatedMCPToolOutput;
  if (event === 'PostToolUse' && replacement !== undefined && replacement !== null) {
    outcome.updatedOutput = typeof replacement === 'string' ? replacement : JSON.stringify(replacement);
  }
  return outcome;
}

function spill(text: string, folder: string): string {
  if (text.length <= MAX_TEXT) return text;
  const path = join(folder, `hook-${randomUUID()}.txt`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(path, text, { mode: 0o600 });
    return `${clip(text, MAX_TEXT)}\n${say('cut', { path })}`;
  } catch {
    return clip(text, MAX_TEXT);
  }
}

/** Deny beats ask, and ask beats allow. Of two replacements, the hook listed later wins. */
export function combine(outcomes: HookOutcome[]): HookOutcome {
  const all = <Key extends keyof HookOutcome>(key: Key): NonNullable<HookOutcome[Key]>[] =>
    outcomes.map((outcome) => outcome[key]).filter((value) => value !== undefined);
  const blocks = all('block');
  const decisions = ['deny', 'ask', 'allow'].flatMap((kind) => all('decision').filter((one) => one.behavior === kind));
  return {
    context: all('context').flat(),
    block: blocks[0] && {
      section: 'hook',
      origin: [...new Set(blocks.map(({ origin }) => origin))].join(', '),
      text: blocks.map(({ text }) => text).join('\n'),
    },
    stop: all('stop')[0],
    decision: decisions[0],
    updatedInput: all('updatedInput').at(-1),
    updatedOutput: all('updatedOutput').at(-1),
  };
}
