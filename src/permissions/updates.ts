import { isObject, type JsonObject } from '../core/blocks.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import type { Gate, Grant } from '../core/permission.ts';
import { parseMode } from './modes.ts';
import { BEHAVIORS } from './rules.ts';

// The JSON in which hooks and controlling programs are offered a grant, and in which they give one.

export function suggestionsFor(grant: Grant | undefined): JsonObject[] {
  const rules = (grant?.rules ?? []).map((rule) => {
    const [, toolName, ruleContent] = /^([^(]*)(?:\((.*)\))?$/s.exec(rule) ?? [];
    return { toolName, ruleContent };
  });
  return [
    ...(rules.length > 0 ? [{ type: 'addRules', rules, behavior: 'allow', destination: 'localSettings' }] : []),
    ...(grant?.mode ? [{ type: 'setMode', mode: grant.mode, destination: 'session' }] : []),
  ];
}

/** Rules for any settings file go to the personal one. A mode or a folder holds for this run. */
export async function applyUpdate(gate: Gate, update: unknown): Promise<void> {
  const { type, rules, behavior, destination, mode, directories } = isObject(update) ? update : ({} as JsonObject);
  if (type === 'addRules' && Array.isArray(rules)) {
    const list = oneOf(BEHAVIORS, String(behavior), 'behavior');
    if (String(destination).endsWith('Settings')) await gate.saveRules(list, rules.map(ruleText));
    else gate.addRules(list, rules.map(ruleText));
  } else if (type === 'setMode') {
    gate.setMode(parseMode(String(mode)));
  } else if (type === 'addDirectories' && Array.isArray(directories)) {
    for (const directory of directories.map(String)) await gate.remember({ directory });
  } else {
    throw new UsageError('Only addRules, setMode and addDirectories are supported, each with its fields.');
  }
}

function ruleText(rule: unknown): string {
  if (!isObject(rule) || typeof rule.toolName !== 'string') throw new UsageError('Each rule needs a toolName.');
  return typeof rule.ruleContent === 'string' ? `${rule.toolName}(${rule.ruleContent})` : rule.toolName;
}
