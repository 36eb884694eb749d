import type { Config } from '../config/config.ts';
import { UsageError } from '../core/errors.ts';
import { type Decision, type Gate, type GatedCall, MODES, type Mode } from '../core/permission.ts';
import type { Effect, Workspace } from '../core/tool.ts';
import { isInside, realPath } from '../host/files.ts';

export function parseMode(name: string): Mode {
  const mode = MODES.find((known) => known === (name === 'manual' ? 'default' : name));
  if (!mode) throw new UsageError(`"${name}" is not a permission mode. Use one of: ${MODES.join(', ')}.`);
  return mode;
}

export function createGate(config: Config, workspace: Workspace, _notify: (text: string) => void): Gate {
  const allowed = new Set(config.options.allowedTools);
  const denied = new Set(config.options.disallowedTools);
  const inProject = (path: string): boolean => isInside(workspace.projectRoot, realPath(path));
  const isFree = (effect: Effect): boolean =>
    (effect.kind === 'read' && inProject(effect.path)) ||
    (effect.kind === 'write' && gate.mode === 'acceptEdits' && inProject(effect.path)) ||
    effect.kind === 'invoke' ||
    effect.kind === 'converse';
  const gate: Gate = {
    mode: parseMode(config.options.permissionMode ?? 'default'),
    cycle: ['default', 'acceptEdits', 'plan'],
    async decide({ tool, effects }: GatedCall): Promise<Decision> {
      const readOnly = effects.every((effect) => effect.kind !== 'write' && effect.kind !== 'run');
      if (denied.has(tool)) return { behavior: 'deny', reason: `the deny rule ${tool}` };
      if (gate.mode === 'plan' && !readOnly) return { behavior: 'deny', reason: 'plan mode' };
      if (gate.mode === 'bypassPermissions' || allowed.has(tool) || effects.every(isFree)) {
        return { behavior: 'allow', reason: `${gate.mode} mode`, readOnly };
      }
      const behavior = gate.mode === 'dontAsk' ? 'deny' : 'ask';
      return { behavior, reason: 'no rule allows it', grant: { label: tool, rules: [tool] } };
    },
    canRead: () => true,
    hides: (tool) => denied.has(tool),
    async remember(grant) {
      for (const rule of grant.rules ?? []) allowed.add(rule);
    },
    addTurnRules() {},
    endTurn() {},
    narrow: () => gate,
  };
  return gate;
}
