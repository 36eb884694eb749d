import { call, scenario } from '../support/scenario.ts';

export const USER = '~/.claude/settings.json';
export const ALLOW_BASH = ['-p', 'go', '--allowedTools', 'Bash'];
export const bash = (command) => call('Bash', { command });
export const group = (handler, matcher) => [{ matcher, hooks: [handler] }];
export const sh = (command, matcher) => group({ type: 'command', command }, matcher);
export const RECORD = 'cat >> "$CLAUDE_PROJECT_DIR/seen"';

export async function withHooks(steps, hooks, { files, baselines = 1, ...settings } = {}) {
  const box = await scenario(steps, { files: { [USER]: { hooks, ...settings }, ...files }, baselines });
  return { ...box, seen: () => box.read('seen').trim().split('\n').map(JSON.parse) };
}
