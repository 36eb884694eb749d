import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { newConversation, openSubagentLog, resume } from '../../src/session/open.ts';
import { storedHere } from '../../src/session/stored.ts';
import { finished } from '../support/sandbox.ts';
import { scenario, thinking } from '../support/scenario.ts';
import { ALLOW, bash, linesOf, logsIn, seeded } from './support.ts';

const AWKWARD = ['\n', '\r\n', '\u2028', '\u2029', '\0', '\ud800', '😀', '"', '\\', '文', '\ufeff', '{"uuid":"x"}'];

const said = (text) => ({
  type: 'user',
  kind: 'prompt',
  typed: text,
  parts: [{ section: 'conversation', origin: 'user', block: { type: 'text', text } }],
});

function scratchState() {
  const stateDir = mkdtempSync(join(tmpdir(), 'mini-agent-'));
  onTestFinished(() => rmSync(stateDir, { recursive: true }));
  const setting = { stateDir, cwd: join(stateDir, 'project'), options: {} };
  return { setting, reopen: () => resume(setting, storedHere(setting)[0]) };
}

test.each([1, 2, 3, 4, 5])('a log reads back as written through branches and torn writes (seed %i)', async (seed) => {
  const random = seeded(seed);
  const { setting, reopen } = scratchState();
  const words = () => Array.from({ length: random(8) }, () => AWKWARD[random(AWKWARD.length)]).join('');
  let log = newConversation(setting);
  let expected = ['start'];
  log.append(said('start'));
  for (let step = 0; step < 150; step++) {
    const [action, text, size] = [random(10), words(), statSync(log.path).size];
    if (action === 0) {
      const kept = random(expected.length + 1);
      log.branch(log.chain[kept - 1]?.uuid ?? null, said(text));
      expected = [...expected.slice(0, kept), text];
    } else log.append(said(text));
    if (action > 1) expected.push(text);
    if (action <= 2) {
      log.close();
      // Anywhere in the last record, short of its closing brace.
      if (action === 1) truncateSync(log.path, size + random(statSync(log.path).size - size - 1));
      log = (await reopen()).log;
      expect(log.missing).toEqual([]);
    }
    expect(log.chain.map(({ typed }) => typed)).toEqual(expected);
  }
  log.close();
});

test('a log that an editor saved with a BOM, CRLF and blank lines reads the same', async () => {
  const { setting, reopen } = scratchState();
  const log = newConversation(setting);
  for (const text of ['one', 'two']) log.append(said(text));
  log.close();
  writeFileSync(log.path, `\ufeff${linesOf(log.path).join('\r\n\r\n')}\r\n\r\n`);
  const reopened = await reopen();
  expect([reopened.log.chain, reopened.notices]).toEqual([log.chain, []]);
  reopened.log.close();
});

test("settings alone store nothing, and a subagent's log is no conversation", () => {
  const { setting } = scratchState();
  const log = newConversation(setting);
  log.rename('early');
  log.append({ type: 'state', key: 'model', value: 'haiku' });
  expect(storedHere(setting)).toEqual([]);
  const child = openSubagentLog(log, 'child');
  for (const each of [log, child]) each.append(said('hello'));
  expect(storedHere(setting)).toMatchObject([{ id: log.id, name: 'early' }]);
  expect([linesOf(log.path).length, linesOf(child.path).length]).toEqual([3, 2]);
  for (const each of [log, child]) each.close();
});

test('of many that open one log at once, one gets it', async () => {
  const { setting, reopen } = scratchState();
  const log = newConversation(setting);
  log.append(said('hello'));
  log.close();
  const attempts = await Promise.allSettled(Array.from({ length: 8 }, reopen));
  const winners = attempts.flatMap((attempt) => attempt.value?.log ?? []);
  expect(winners).toHaveLength(1);
  winners[0].close();
});

test.each([1, 2])(
  'kills, torn logs and failed streams lose no finished turn (seed %i)',
  async (seed) => {
    const random = seeded(seed);
    const sandbox = await scenario(['answer-start'], { baselines: Infinity });
    const { api, start, run } = sandbox;
    await run(['-p', 'ask-start']);
    const [log] = logsIn(sandbox);
    const finishedTurns = ['start'];

    for (let turn = 0; turn < 12; turn++) {
      const safeSize = statSync(log).size;
      // Drawn in advance, so that the seed fixes them however far a killed turn gets.
      const [killAt, killDelayMs, faultAt, fault, tear] = [random(5), random(30), random(8), random(3), random(2000)];
      let step = 0;
      api.otherwise = () => {
        if (step === killAt) setTimeout(() => child.kill('SIGKILL'), killDelayMs);
        const content = [
          thinking(`step ${step}`),
          ...(step < 2 ? [bash(`echo ${turn} >> out; sleep 0.01`), bash('true')] : [`answer-${turn}.`]),
        ];
        const isFaulty = step++ === faultAt;
        return { content, pieceDelayMs: 1, ...(isFaulty && { fault: ['drop', 'end', 'overloaded'][fault] }) };
      };
      const child = start(['-p', '-c', `ask-${turn}.`, ...ALLOW]);
      const { code, stdout, stderr } = await finished(child);
      expect([0, null], stderr).toContain(code);
      if (stdout.includes(`answer-${turn}.`)) finishedTurns.push(`${turn}\\.`);
      else if (tear < 1000) truncateSync(log, safeSize + Math.floor(((statSync(log).size - safeSize) * tear) / 1000));
      if (tear > 1700) appendFileSync(log, readFileSync(log).subarray(-60, -20));
    }

    api.otherwise = 'end';
    expect((await run(['-p', '-c', 'last'])).stdout).toBe('end\n');
    expect(finishedTurns.length).toBeGreaterThan(1);
    expect(api.requests.at(-1).text).toMatch(
      new RegExp(finishedTurns.map((turn) => `ask-${turn}.*?answer-${turn}`).join('.*?')),
    );
  },
  90_000,
);
