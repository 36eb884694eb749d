import { expect, test } from 'vitest';
import { scenario } from '../support/scenario.ts';

const little = Buffer.from('\ufeffÜse tabs.\r\n', 'utf16le');

test.each([
  ['UTF-8 with a BOM', Buffer.from('\ufeffÜse tabs.\r\n'), 'Üse tabs.'],
  ['UTF-16 LE', little, 'Üse tabs.'],
  ['UTF-16 BE', Buffer.from(little).swap16(), 'Üse tabs.'],
  ['Latin-1 that starts with half a BOM', Buffer.from('þorn: use tabs.\n', 'latin1'), 'orn: use tabs.'],
])('instructions saved as %s reach the model', async (_, bytes, words) => {
  const box = await scenario(['done'], { files: { 'CLAUDE.md': bytes } });
  await box.run(['-p', 'go']);
  expect(JSON.stringify(box.api.requests[0])).toContain(words);
});
