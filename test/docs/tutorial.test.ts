import { expect } from 'vitest';
import { calling, chatServer, NO_ANTHROPIC } from '../providers/support.ts';
import { AT_REST } from '../repl/support.ts';
import { test } from '../sandbox/support.ts';
import { PROJECT, PROMPT, REPLIES } from '../support/failing-test.ts';
import { REPOSITORY } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { blocksOf, textOf, typeIn } from './support.ts';

const PAGE = 'docs/tutorial.md';
const REVIEW = 'An even number of values is not averaged.';

/** Each sets up its scripted model, and says how a first start connects to it. */
const MODELS = {
  async 'a key'(box) {
    box.api.script(...REPLIES);
    box.api.otherwise = REVIEW;
    // A first start asks only for Anthropic's own address, and stores the key as this does.
    const env = { ANTHROPIC_API_KEY: undefined };
    await box.run(['login'], { env, input: 'test-key\n' });
    return { env, connect() {} };
  },
  async 'a local model'() {
    const calls = [REPLIES[1][1], REPLIES[2]].map(({ name, input }) =>
      calling({ name, arguments: JSON.stringify(input) }, { id: `call_${name}` }),
    );
    const server = await chatServer([...calls, 'The test passes now.', REVIEW, REVIEW, REVIEW], {
      '/v1/models': { data: [{ id: 'small' }] },
    });
    const connect = async (terminal) => {
      await terminal.answer('Use a local server', '2');
      await terminal.answer('Which server', '5');
      await terminal.answer('Which server', server.url);
      await terminal.answer(server.url, KEYS.enter, 0);
      await terminal.answer(/Which model[^]*small/, KEYS.enter);
    };
    return { env: NO_ANTHROPIC, connect };
  },
};

for (const [name, setUp] of Object.entries(MODELS)) {
  test(`the tutorial can be followed with ${name}`, async () => {
    // The first block installs the package, which `npm run check-install` tries.
    const [, makeProject, undo] = blocksOf(PAGE, 'sh');
    const files = { '~/.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' };
    const box = await scenario([], { files, baselines: 2 });
    const { env, connect } = await setUp(box);
    expect((await typeIn(box, makeProject, { cwd: REPOSITORY })).stdout).toMatch(/fail 1/);

    const project = box.path('~/stats');
    const terminal = openTerminal({ ...box, project }, [], { env, auto: true, rows: 50 });
    await connect(terminal);
    await terminal.ready();
    const follow = async (line, result) => {
      expect(textOf(PAGE)).toContain(`\`${line}\``);
      await expect.poll(terminal.screen).toMatch(AT_REST);
      await terminal.submit(line);
      await terminal.waitFor(result);
    };
    await follow(PROMPT, /The test passes now[^]*1 file/);
    await follow('/diff', /❯ \/diff[^]*a - b/);
    await follow('!node --test', /! ?node --test[^]*duration_ms/);
    await follow('/review', REVIEW);
    await follow('/context', /❯ \/context[^]*CLAUDE\.md/);
    await follow('/cost', /❯ \/cost[^]*cache/i);
    await follow('/rewind', 'before which prompt');
    await terminal.answer('before which prompt', 'Fix');
    await terminal.answer('before which prompt', KEYS.enter);
    await terminal.answer('The files and the conversation', KEYS.enter);
    await expect.poll(() => box.read('~/stats/median.js')).toBe(PROJECT['median.js']);
    await expect.poll(terminal.screen).toMatch(new RegExp(`─\\n❯ ${PROMPT}`));
    terminal.type(KEYS.ctrl('c'));
    await expect.poll(terminal.screen).not.toMatch(new RegExp(`─\\n❯ ${PROMPT}`));
    await terminal.submit('/exit');
    expect(await terminal.exited).toBe(0);

    const [rewind, runTests, resume] = undo.split('\n');
    expect((await typeIn(box, rewind, { env, cwd: project })).code).toBe(0);
    expect((await typeIn(box, runTests, { cwd: project })).stdout).toMatch(/pass 1/);
    expect((await typeIn(box, `echo And now | ${resume}`, { env, cwd: project })).stdout).toContain(REVIEW);
  });
}
