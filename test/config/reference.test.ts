import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../scripts/settings-reference.ts';
import { schemaProblem } from '../../src/core/schema.ts';

test("the docs' tables and the settings' schema are as `npm run docs` writes them", async () => {
  for (const [path, text] of await generatedFiles()) expect(readFileSync(path, 'utf8')).toBe(text);
});

test('the schema takes the example settings, and refuses a wrong type', () => {
  const json = (path) => JSON.parse(readFileSync(path, 'utf8'));
  const schema = json('docs/settings.schema.json');
  expect(schemaProblem(schema, json('.claude-example/settings.json'))).toBeUndefined();
  expect(schemaProblem(schema, { permissions: { deny: 'Bash' } })).toContain('permissions/deny');
});
