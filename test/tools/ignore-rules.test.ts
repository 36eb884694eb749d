import ignore from 'ignore';
import { expect, test } from 'vitest';
import { judgeOf } from '../../src/host/ignore-files.ts';
import { seeded } from '../session/support.ts';

const IN_NAMES = ['a', 'b', 'ab', '.c', '(a)', 'a+', ' ', '#', '!', 'é', '{b}', '$'];
const IN_RULES = [...IN_NAMES, '*', '*', '?', '/', '/', '**/', '/**', '[ab]', '[!a]', '\\#', '\\ ', '\\!'];

test('property: the quick look at ignore rules never changes their verdict', () => {
  const random = seeded(1);
  const some = (most, make) => Array.from({ length: 1 + random(most) }, make);
  const word = (pieces, most) => some(most, () => pieces[random(pieces.length)]).join('');
  let verdicts = 0;
  for (let round = 0; round < 1000; round++) {
    const text = some(3, () => (random(4) ? '' : '!') + word(IN_RULES, 3)).join('\n');
    const [judge, matcher] = [judgeOf(text), ignore({ ignorecase: false, allowRelativePaths: true }).add(text)];
    for (let count = 0; count < 30; count++) {
      const route = some(3, () => word(IN_NAMES, 2)).join('/') + (random(3) ? '' : '/');
      const { ignored, unignored } = matcher.test(route);
      if (ignored || unignored) verdicts++;
      expect(judge(route), JSON.stringify([text, route])).toBe(ignored || unignored ? ignored : undefined);
    }
  }
  expect(verdicts).toBeGreaterThan(1000);
});
