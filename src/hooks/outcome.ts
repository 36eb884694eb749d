import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import say from '../../prompts/hooks.md';
import { asObject, isObject, type JsonObject, type Piece } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import { GUARD_EVENTS, type HookEvent, type HookOutcome } from '../core/hook.ts';
import type { Decision } from '../core/permission.ts';
import { clip } from '../core/text.ts';
import { writePrivate } from '../host/private-files.ts';
import { EVENTS } from './events.ts';
import type { HookResult, HookRun } from './execute.ts';
import { hookName } from './list.ts';

const MAX_TEXT = 10_000;
const BEHAVIORS = new Map<unknown, Decision['behavior']>([
  ['allow', 'allow'],
  ['approve', 'allow'],
  ['ask', 'ask'],
  ['defer', 'ask'],
  ['deny', 'deny'],
  ['block', 'deny'],
]);

const textOr = (value: unknown, otherwise = ''): string => (typeof value === 'string' && value.trim()) || otherwise;

function jsonIn(stdout: string): JsonObject | undefined {
  return stdout.trimStart().startsWith('{') ? attempt(() => JSON.parse(stdout.trim()) as JsonObject) : undefined;
}

/** A hook's output, and what is needed to word its outcome. */
interface Answer extends HookResult {
  event: HookEvent;
  json?: JsonObject;
  specific: JsonObject;
  /** How messages call the hook. */
  name: string;
  /** Cuts a text that is too long for the model. */
  fit(text: string): string;
  warn(text: string): void;
}

/** What one hook's exit code and output mean for its event. Tells the user what is meant for them. */
export function interpret(result: HookResult, { event, scope }: HookRun): HookOutcome {
  const { hook, stdout, exitCode } = result;
  const tell = (level: 'info' | 'warning', text: string): void =>
    scope.emit({ type: 'notice', level, text: clip(text, MAX_TEXT) });
  const json = result.failure ? undefined : jsonIn(stdout);
  const answer: Answer = {
    ...result,
    stderr: result.stderr.trim(),
    event,
    json,
    specific: asObject(json?.hookSpecificOutput),
    name: hookName(hook),
    fit: (text) => spill(text, scope.workspace.outputDir),
    // A hook that is off was reported at the start.
    warn: (text) => hook.off || tell('warning', `T${text.slice(1)}`),
  };
  if (textOr(json?.systemMessage)) tell('info', textOr(json?.systemMessage));
  const plain = !json && exitCode === 0 && EVENTS[event].printsContext ? stdout.trim() : '';
  const context = textOr(answer.specific.additionalContext, plain);
  return {
    context: context ? [pieceOf(answer, say('context', { event, text: answer.fit(context) }))] : [],
    specific: answer.specific,
    ...(GUARD_EVENTS.includes(event) ? guardOutcome(answer) : otherOutcome(answer)),
    ...(json?.continue === false && { stop: textOr(json.stopReason, `Stopped by ${answer.name}.`) }),
  };
}

function pieceOf({ event, hook }: Answer, text: string): Piece {
  return { section: 'hook', origin: `${event} hook in ${hook.origin}`, text };
}

/** What went wrong, if anything. JSON makes up for any exit code but 2. */
function complaintOf({ name, stderr, exitCode, json, failure }: Answer): string | undefined {
  const problem = failure ?? (exitCode === 0 || (json && exitCode !== 2) ? undefined : `exited with ${exitCode}`);
  return problem && `${name} ${problem}${stderr && `: ${clip(stderr, 500)}`}`;
}

/** A guard decides about a call. One that fails leaves the call to a person. */
function guardOutcome(answer: Answer): Partial<HookOutcome> {
  const { event, exitCode, stderr, name } = answer;
  const { fields, wanted, given } = guardFields(answer);
  const reason = answer.fit((exitCode === 2 && stderr) || given);
  const said = (behavior: Decision['behavior']): Decision => ({
    behavior,
    reason: `${name} said ${reason ? `"${reason}"` : behavior}`,
  });
  if (exitCode === 2 && event !== 'PermissionRequest') return { decision: said('deny') };
  const decision = decisionOnFailure(answer, wanted);
  if (decision) return { decision };
  const behavior = BEHAVIORS.get(wanted);
  return {
    decision: behavior && said(behavior),
    stop: behavior === 'deny' && fields.interrupt === true ? said('deny').reason : undefined,
    updatedInput: isObject(fields.updatedInput) ? fields.updatedInput : undefined,
    updatedPermissions: Array.isArray(fields.updatedPermissions) ? fields.updatedPermissions : undefined,
  };
}

/** The two events word their answers differently. */
function guardFields({ event, json = {}, specific }: Answer): { fields: JsonObject; wanted: unknown; given: string } {
  const fields = event === 'PermissionRequest' ? asObject(specific.decision) : specific;
  const wanted = event === 'PermissionRequest' ? fields.behavior : (fields.permissionDecision ?? json.decision);
  return { fields, wanted, given: textOr(fields.permissionDecisionReason ?? fields.message ?? json.reason) };
}

function decisionOnFailure(answer: Answer, wanted: unknown): Decision | undefined {
  const { onFailure } = answer.hook.handler;
  const objects = answer.exitCode === 2;
  const isGarbled = !objects && (wanted ? !BEHAVIORS.has(wanted) : looksLikeDecision(answer));
  const failure = answer.failure ?? (isGarbled ? 'gave an answer that cannot be read' : undefined);
  const reason = complaintOf({ ...answer, failure });
  if (!reason) return undefined;
  if (!objects && onFailure === 'block') return { behavior: 'deny', reason };
  answer.warn(reason);
  const asks = (failure || objects) && BEHAVIORS.get(wanted) !== 'deny' && onFailure !== 'continue';
  return asks ? { behavior: 'ask', reason } : undefined;
}

/** Broken JSON, or a refusal that stands after other output or outside `hookSpecificOutput`. */
function looksLikeDecision({ stdout, json }: Answer): boolean {
  if (json) return json.permissionDecision === 'deny' || json.permissionDecision === 'ask';
  return /^\s*\{|"(permissionDecision|decision|behavior)"\s*:\s*"(deny|block|ask)"/.test(stdout);
}

function objectionIn(answer: Answer): string | undefined {
  const { hook, json = {}, exitCode, stderr, event, specific } = answer;
  if (event === 'PreModelSwitch' && specific.permissionDecision === 'deny') {
    return textOr(specific.permissionDecisionReason, 'It gave no reason.');
  }
  const failure = exitCode !== 2 && hook.handler.onFailure === 'block' && complaintOf(answer);
  if (failure) return failure;
  if (exitCode !== 2 && json.decision !== 'block') return undefined;
  return answer.fit((exitCode === 2 && stderr) || textOr(json.reason, 'It gave no reason.'));
}

function otherOutcome(answer: Answer): Partial<HookOutcome> {
  const { event, specific } = answer;
  const complaint = complaintOf(answer);
  if (event === 'WorktreeCreate' && !answer.hook.off) {
    const worktreePath = textOr(specific.worktreePath, answer.stdout.trim().split('\n').at(-1));
    return complaint ? { block: pieceOf(answer, complaint) } : { specific: { worktreePath } };
  }
  const { blocks } = EVENTS[event];
  const text = blocks && objectionIn(answer);
  if (text) return { block: pieceOf(answer, blocks === 'user' ? text : say('objection', { event, text })) };
  if (complaint) answer.warn(complaint);
  const replacement = specific.updatedToolOutput ?? specific.updatedMCPToolOutput ?? undefined;
  if (event !== 'PostToolUse' || replacement === undefined) return {};
  return { updatedOutput: typeof replacement === 'string' ? replacement : JSON.stringify(replacement) };
}

function spill(text: string, folder: string): string {
  if (text.length <= MAX_TEXT) return text;
  const path = join(folder, `hook-${randomUUID()}.txt`);
  try {
    writePrivate(path, text);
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
    updatedPermissions: all('updatedPermissions').flat(),
    updatedOutput: all('updatedOutput').at(-1),
    specific: Object.assign({}, ...all('specific')),
  };
}
