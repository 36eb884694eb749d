import { expect, test } from 'vitest';
import { transcriptOf } from '../../src/agent/compact/shorten.ts';
import { markIntegers } from '../../src/core/integers.ts';

test('the record for a summary or a verdict shows a 64-bit id as the number that it was', () => {
  const input = JSON.parse(markIntegers('{"id":9007199254740993}'));
  const parts = [
    { section: 'conversation', origin: 'model', block: { type: 'tool_use', id: 'a', name: 'get', input } },
  ];
  expect(transcriptOf([{ role: 'assistant', parts }], 1000)).toBe('[call] get {"id":9007199254740993}');
});
