import { expect } from 'vitest';
import { query } from '../../src/library/query.ts';
import { call, scenario } from '../support/scenario.ts';
import { test } from './support.ts';

test('a program that approves a plan can choose auto as the next mode', async () => {
  const { api, project, env } = await scenario([call('ExitPlanMode', { plan: 'Small' }), 'Done.', 'Again.']);
  const canUseTool = () => ({ behavior: 'allow', updatedPermissions: [{ type: 'setMode', mode: 'auto' }] });
  async function* prompt() {
    yield* ['go', 'go on'];
  }
  const modes = [];
  for await (const message of query({
    prompt: prompt(),
    options: { cwd: project, env, permissionMode: 'plan', canUseTool },
  }))
    if (message.subtype === 'init') modes.push(message.permissionMode);
  expect(api.requests[1].results[0].text).toContain('approved the plan');
  expect(modes).toEqual(['plan', 'auto']);
});
