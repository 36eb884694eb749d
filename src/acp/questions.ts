import { resolve } from 'node:path';
import type { ElicitationSchema, PermissionOption, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { asObject } from '../core/blocks.ts';
import { integersAsText } from '../core/integers.ts';
import type { Answer, ChoiceQuestion, PermissionQuestion, Question } from '../core/question.ts';
import { codeBlock, diffsOf, kindOf, markdown, titleOf } from './calls.ts';

/** A question as a request for permission, the one kind that every editor can show. */
export interface PermissionRequest {
  toolCall: ToolCallUpdate;
  options: (PermissionOption & { answer: Answer | undefined })[];
}

export interface Form {
  message: string;
  requestedSchema: ElicitationSchema;
}

/** Undefined for a question that has nothing to pick from. */
export function permissionRequestFor(question: Question, id: number, cwd: string): PermissionRequest | undefined {
  if (question.kind === 'permission') return permission(question, cwd);
  return question.kind === 'choice' && question.options.length > 0 ? choice(question, id) : undefined;
}

function permission(
  { callId, tool, title, input, reason, preview, grant }: PermissionQuestion,
  cwd: string,
): PermissionRequest {
  const shown = preview?.kind === 'command' ? preview.command : preview?.kind === 'text' ? preview.text : title;
  const content = preview?.kind === 'diff' ? diffsOf(resolve(cwd, preview.path), preview.hunks) : [codeBlock(shown)];
  const always = { optionId: 'always', kind: 'allow_always', answer: { behavior: 'allow', always: true } } as const;
  return {
    toolCall: {
      toolCallId: callId,
      title: titleOf(tool, title),
      kind: kindOf(tool),
      rawInput: integersAsText(input),
      content: [...content, codeBlock(reason)],
    },
    options: [
      { optionId: 'allow', name: 'Yes', kind: 'allow_once', answer: { behavior: 'allow' } },
      ...(grant ? [{ ...always, name: `Always allow ${grant.label}` }] : []),
      { optionId: 'deny', name: 'No', kind: 'reject_once', answer: { behavior: 'deny' } },
    ],
  };
}

function choice({ call, title, body, options }: ChoiceQuestion, id: number): PermissionRequest {
  const isPlan = call?.tool === 'ExitPlanMode';
  const kindFor = (value: string): PermissionOption['kind'] => {
    if (!isPlan || value === 'default') return 'allow_once';
    return value === 'plan' ? 'reject_once' : 'allow_always';
  };
  const skip = { optionId: 'skip', name: 'None of these', kind: 'reject_once', answer: undefined } as const;
  return {
    toolCall: { toolCallId: call?.id ?? `question-${id}`, title, content: body ? [markdown(body)] : [] },
    options: [
      ...options.map(({ value, label, description }, index) => ({
        optionId: isPlan ? value : String(index),
        name: description ? `${label}: ${description}` : label,
        kind: kindFor(value),
        answer: [value],
      })),
      ...(isPlan ? [] : [skip]),
    ],
  };
}

/** For an editor that shows forms: a question that takes typed words, or several options. */
export function formFor({ title, body, options, multiple, freeText }: ChoiceQuestion): Form {
  const listed = options.map(({ value, label, description }) => ({ const: value, title: label, description }));
  const chosen = multiple
    ? ({ type: 'array', items: { anyOf: listed } } as const)
    : ({ type: 'string', oneOf: listed } as const);
  const properties = {
    ...(listed.length > 0 && { chosen: { ...chosen, title: 'Choose' } }),
    ...(freeText && { typed: { type: 'string', title: 'Your own answer' } as const }),
  };
  return { message: body ? `${title}\n\n${body}` : title, requestedSchema: { type: 'object', properties } };
}

/** Where there is one answer, typed words beat an option. */
export function answerIn({ options, multiple, freeText }: ChoiceQuestion, content: unknown): string[] | undefined {
  const { chosen, typed } = asObject(content);
  const picked = options.map(({ value }) => value).filter((value) => [chosen].flat().includes(value));
  const all = freeText && typeof typed === 'string' && typed.trim() ? [...picked, typed] : picked;
  if (multiple) return all;
  return all.length > 0 ? all.slice(-1) : undefined;
}
