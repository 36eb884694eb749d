import { expect, test } from 'vitest';
import { watchKeybindings } from '../../src/config/keybindings.ts';
import { findPlaces } from '../../src/config/places.ts';
import { scenario } from '../support/scenario.ts';

async function read(block) {
  const { project, env } = await scenario([], { files: { '~/.claude/keybindings.json': { bindings: [block] } } });
  const warnings = [];
  return { bindings: watchKeybindings(findPlaces({ cwd: project, env }), (text) => warnings.push(text))(), warnings };
}

test('a context and its keys may be written loosely', async () => {
  const { bindings } = await read({ context: ' chat ', bindings: { 'Ctrl + K  h': 'command:help ', 'alt++': null } });
  expect(bindings).toEqual([
    { context: 'Chat', keys: 'ctrl+k h', action: 'command:help' },
    { context: 'Chat', keys: 'alt++', action: null },
  ]);
});

test.each([
  [{ context: 'Chat', bindings: { 'crtl+y': 'chat:submit' } }, '"crtl" in "crtl+y"'],
  [{ bindings: { 'ctrl+y': 'chat:submit' } }, 'needs a "context"'],
])('a mistake is named, and binds no other key: %j', async (block, words) => {
  expect(await read(block)).toEqual({ bindings: [], warnings: [expect.stringContaining(words)] });
});
