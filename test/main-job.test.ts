import { expect, test } from 'vitest';
import { PROJECT, PROMPT, REPLIES } from './support/failing-test.ts';
import { scenario } from './support/scenario.ts';

test.each(['native', 'portable'])('-p fixes a failing test in the %s layout, on the cache', async (layout) => {
  const { run, api } = await scenario(REPLIES, { files: PROJECT });
  expect((await run(['--test'], { command: process.execPath })).code).toBe(1);

  const result = await run(['-p', PROMPT, '--prompt-layout', layout, '--allowedTools', 'Edit,Bash']);

  expect(result).toMatchObject({ code: 0, stderr: '', stdout: expect.stringMatching(/^Fixed .* passes now\.\n$/) });
  expect((await run(['--test'], { command: process.execPath })).code).toBe(0);
  expect(api.requests[1].results[0].text).toContain('median.js');
  for (const [index, { usage }] of api.requests.slice(1).entries()) {
    const before = api.requests[index].usage;
    expect(usage.cache_read_input_tokens).toBe(before.cache_read_input_tokens + before.cache_creation_input_tokens);
  }
});

test('-p denies writes and commands that nothing allows, and says so', async () => {
  const { run, read } = await scenario(REPLIES, { files: PROJECT });
  const { stdout, stderr } = await run(['-p', PROMPT]);
  expect(stdout).toBe('The test still fails.\n');
  expect(stderr).toMatch(/denied Edit\(median\.js\).*\n.*denied Bash\(node --test\)/);
  expect(read('median.js')).toBe(PROJECT['median.js']);
});
