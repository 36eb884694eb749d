import { spawnSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { gateFor } from './gate-for.ts';

const SEED = Number(process.env.SEED ?? 1);
const ROUNDS = Number(process.env.ROUNDS ?? 1500);

// Every piece is harmless: at worst it changes a file in the scratch folder.
const PROGRAMS = {
  cat: '-n',
  ls: '-la -R',
  head: '-1 -n1',
  wc: '-l',
  echo: '-n -e',
  printf: "%s -v 'a[$(touch\tm)0]' %n",
  test: "-f -v 'a[$(touch\tm)]'",
  sort: '-r -o -om -ro --output=m --o=m -k1 -t -u --',
  uniq: '-c -f1 -f',
  grep: '-r -e one -c',
  sed: "-n -i -ni -e 1p s/o/0/ s/o/0/wm wm '1etouch\tm' 's/[/]/g;s/wm/' '/o/p;wm' --in-place -s",
  find: '. -name -type f -fprint -fls -print -o -printf',
  awk: `1 -F: '{print$1}' '{print>"m"}' '{print|"touch\tm"}' 'BEGIN{system("touch\tm")}' -vx=1`,
  xxd: '-l1 --',
  export: 'CI=1 x=-om',
  tee: '-a',
  touch: '-c',
  cd: 'src',
};
const OPERANDS = `a.txt a.txt src/b.ts m src * *.txt ?o* "a.txt" 'm' a\\.txt {a.txt,m} {-o,m} $x "$x" $'\\x2dom' - ""`;
/** A and B stand for commands, and ⏎ for a line break. */
const WRAPPINGS = `
  A | B · A && B · A || B · A; B · A⏎B · A & B; wait · (A) · { A; } · ! A · time A · A # B · A \\⏎ B · A > m · A >> m
  A 2>&1 · A >&m · A &>m · A >|m · A <>m · A < a.txt · A 2>/dev/null · >m A · A 3>m · A <a.txt >/dev/stdin
  A 1<a.txt >/dev/stdout · echo $(A) · echo "$(A)" · echo \`A\` · echo "\`A\`" · echo \\$(A) · echo '$(A)' · echo a#$(A)
  cat <(A) · echo \${u:-$(A)} · echo "\${u#$(A)}" · echo "\${u:-'$(A)'}" · echo $((1+$(A)0)) · echo $[x] · echo $"$(A)"
  cat <<E⏎$(A)⏎E · cat <<E⏎\`A\`⏎E · cat <<'E'⏎$(A)⏎E · cat <<E⏎E\\⏎⏎A⏎E · cat <<-E⏎\tE⏎A · cat <<<$(A)
  x='a[$(touch m)]'; A; echo $((x)) · x='a[$(touch m)]'; echo \${!x} · x=-om; A · x=$(A) · LC_ALL=C A
  for x in a.txt m; do A; done · for x in *; do A; done · for x in a.txt; do x=-om; A; done · [[ -f $(A) ]] · sort <(A)
  if A; then B; fi · for x in -om; do A; done · case a in a) A;; esac · command A · timeout 5 A · echo m | xargs A`
  .trim()
  .split(/ · |\n +/)
  .map((form) => form.replaceAll('⏎', '\n'));

function generator(seed) {
  let state = seed;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = (items) => items[below(items.length)];
  const simple = () => {
    const [program, flags] = pick(Object.entries(PROGRAMS));
    const some = (words) => Array.from({ length: below(3) }, () => pick(words.split(' ')));
    return [program, ...some(flags), ...some(OPERANDS)].join(' ');
  };
  const command = (depth) =>
    depth === 0 || below(4) === 0 ? simple() : pick(WRAPPINGS).replace(/\b[AB]\b/g, () => command(depth - 1));
  return () => command(2);
}

function snapshot(folder) {
  return readdirSync(folder, { recursive: true })
    .toSorted((a, b) => a.localeCompare(b))
    .map((name) => {
      const stats = lstatSync(join(folder, name));
      return [name, stats.mtimeMs, stats.isFile() && readFileSync(join(folder, name), 'utf8')].join();
    });
}

test('nothing that is judged read-only changes the folder under real bash', { timeout: 600_000 }, async () => {
  const { bash, project, root, env } = gateFor({ files: { '-om': '' } });
  const next = generator(SEED);
  const before = snapshot(root);
  let ran = 0;
  for (const command of new Set(Array.from({ length: ROUNDS }, next))) {
    const { behavior, readOnly } = await bash(command);
    expect(behavior !== 'allow' || readOnly, command).toBe(true);
    if (!readOnly) continue;
    ran++;
    spawnSync('bash', ['--norc', '-c', command], { cwd: project, env, stdio: 'ignore', timeout: 5000 });
    expect(snapshot(root), command).toEqual(before);
  }
  expect(ran).toBeGreaterThan(ROUNDS / 20);
});
