import { expect, test } from 'vitest';
import { findModel } from '../../src/core/models.ts';
import { scenario } from '../support/scenario.ts';

test.each([
  ['opus[1m]', { id: 'claude-opus-5-6' }],
  ['claude-opus-4-6[1m]', { id: 'claude-opus-4-6', contextWindow: 1_000_000 }],
  ['claude-mythos-5-2', { id: 'claude-mythos-5-2', thinks: true, price: findModel('fable').price }],
  ['anthropic/claude-sonnet-5.5', { id: 'anthropic/claude-sonnet-5.5', maxOutput: 128_000 }],
  ['claude-haiku-4-5-20251001', { thinks: false, takesEffort: false }],
])('the model name %s is understood', (name, facts) => {
  expect(findModel(name)).toMatchObject(facts);
});

test("--agent takes a model's display name", async () => {
  const { run, api } = await scenario(['Hi.']);
  const agents = JSON.stringify({ own: { description: 'Own', prompt: 'Be brief.', model: 'Claude Sonnet 4.5' } });
  await run(['-p', 'go', '--agents', agents, '--agent', 'own']);
  expect(api.requests[0].body.model).toBe('claude-sonnet-5-6');
});
