import { statSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { historyFile } from '../../src/config/places.ts';
import { configIn } from '../config/support.ts';
import { scenario } from '../support/scenario.ts';

const ID = '11111111-2222-4333-8444-555555555555';
const PAST = new Date('2026-03-04T05:06:07Z');

const user = (content, more) => ({ type: 'user', message: { role: 'user', content }, ...more });
const said = (id, block, more) => ({
  type: 'assistant',
  message: { id, role: 'assistant', model: 'claude-opus-5-6', content: [block] },
  ...more,
});
const words = (text) => ({ type: 'text', text });
const use = (id) => ({ type: 'tool_use', id, name: 'Read', input: { file_path: id } });
const result = (id, content, more) => user([{ type: 'tool_result', tool_use_id: id, content }], more);
const folderIn = (box) => `~/.claude/projects/${box.project.replace(/[^a-zA-Z0-9]/g, '-')}`;

/** Line N has the id N, and by default follows the one before. A string stands as it is. */
function transcript(box, lines, modified = PAST) {
  const common = (index) => ({
    uuid: `${index}`,
    parentUuid: index ? `${index - 1}` : null,
    cwd: box.project,
    timestamp: PAST,
  });
  const path = `${folderIn(box)}/${ID}.jsonl`;
  box.write({
    [path]: lines
      .map((line, index) => (typeof line === 'string' ? line : JSON.stringify({ ...common(index), ...line })))
      .join('\n'),
  });
  utimesSync(box.path(path), modified, modified);
}

const lastSent = ({ api }) => JSON.stringify(api.requests.at(-1).body.messages);

test('a conversation resumes with its id, name and times, all parallel results, and no thinking or rewound turn', async () => {
  const box = await scenario(['On we go.']);
  const longOutput = box.path(`${folderIn(box)}/${ID}/tool-results/long.txt`);
  box.write({ [longOutput]: 'long' });
  transcript(box, [
    user('Read both'),
    { type: 'attachment', attachment: { type: 'date' } },
    said('m1', { type: 'thinking', thinking: 'PRIVATE', signature: 'theirs' }),
    said('m1', use('call_a')),
    said('m1', use('call_b')),
    result('call_b', `BETA in ${longOutput}`),
    result('call_a', 'ALPHA', { parentUuid: '3' }),
    said('m2', words('Both read.')),
    user('REWOUND'),
    user('<command-name>/review</command-name>\n<command-args>now</command-args>', { parentUuid: '7' }),
    '{"type":"assistant","message":{"cut off',
    said('m3', use('call_lost')),
    '{"type":"custom-title","customTitle":"old work"}',
  ]);
  expect(await box.run(['import'])).toMatchObject({ code: 2, stdout: expect.stringMatching(/1 conversation/) });
  expect(box.exists('~/.mini-agent')).toBe(false);
  expect((await box.run(['import', '--yes'])).stderr).toContain('1 of its lines could not be read');
  const listed = JSON.parse((await box.run(['sessions', '--json'])).stdout);
  expect(listed).toMatchObject([{ id: ID, name: 'old work', title: 'Read both', modified: PAST.toISOString() }]);
  expect(statSync(listed[0].path).mode & 0o077).toBe(0);

  expect(await box.run(['-p', 'next', '-c'])).toEqual({ code: 0, stdout: 'On we go.\n', stderr: '' });
  expect(lastSent(box)).toMatch(
    /Read both.*ALPHA.*BETA in [^"]*mini-agent\/output.*Both read.*\/review now.*call_lost.*next/,
  );
  expect(lastSent(box)).not.toMatch(/PRIVATE|REWOUND/);
  expect(box.read(`~/.mini-agent/output/${ID}/long.txt`)).toBe('long');
});

test.each([
  ['Why ECONNRESET?', 'Why ECONNRESET?'],
  ['TypeError: x is undefined', 'TypeError: x is undefined'],
  ['<command-name>/review</command-name>\n<command-args>12</command-args>', '/review 12'],
])('a conversation that began with /model is listed by what the model was asked: %s', async (prompt, title) => {
  const box = await scenario();
  transcript(box, [
    user('<local-command-caveat>Caveat</local-command-caveat>', { isMeta: true }),
    user(
      '<command-name>/model</command-name>\n<command-message>model</command-message>\n<command-args></command-args>',
    ),
    user('<local-command-stdout>Set model to Opus</local-command-stdout>'),
    user('<bash-input>ls</bash-input>'),
    user(prompt),
    said('m1', words('Here is why.')),
  ]);
  await box.run(['import', '--yes']);
  expect(JSON.parse((await box.run(['sessions', '--json'])).stdout)).toMatchObject([{ title }]);
});

test('a compacted conversation goes on from its summary, and keeps what came before for the user', async () => {
  const box = await scenario(['On we go.']);
  transcript(box, [
    user('EARLY'),
    said('m1', words('KEPT')),
    {
      type: 'system',
      parentUuid: null,
      logicalParentUuid: '1',
      compactMetadata: { preservedMessages: { uuids: ['1'] } },
    },
    user('SUMMARY', { isCompactSummary: true }),
    user('<local-command-stdout>Compacted</local-command-stdout>'),
  ]);
  await box.run(['import', '-y']);
  await box.run(['-p', 'next', '-r', ID]);
  expect(lastSent(box)).toMatch(/^(?!.*(EARLY|Compacted)).*SUMMARY.*KEPT.*next/);
  expect(box.api.requests[0].body.tools.length).toBeGreaterThan(0);
  expect((await box.run(['sessions', 'export', ID])).stdout).toContain('EARLY');
});

test('a repeat brings only what is new, and never overwrites a conversation that has gone on here', async () => {
  const box = await scenario(['HERE']);
  const lines = [user('One'), said('m1', words('First'))];
  const exported = async () => (await box.run(['sessions', 'export', ID])).stdout;
  transcript(box, lines);
  await box.run(['import', '-y']);
  expect((await box.run(['import', '-y'])).stdout).toContain('nothing new');
  transcript(box, [...lines, user('Two'), said('m2', words('Second'))], new Date(+PAST + 60_000));
  await box.run(['import', '-y']);
  expect(await exported()).toContain('Second');
  await box.run(['-p', 'Three', '-c']);
  transcript(box, [...lines, user('THERE')], new Date(Date.now() + 60_000));
  expect((await box.run(['import', '-y'])).stdout).toContain('has gone on here');
  expect(await exported()).toMatch(/^(?!.*THERE).*Second.*HERE/s);
});

test('servers, memory and prompts come along, and no sign-in does', async () => {
  const box = await scenario();
  const docs = { type: 'http', url: 'http://127.0.0.1:1/mcp', headers: { 'X-Team': 'a' } };
  box.write({
    '~/.claude.json': {
      primaryApiKey: 'SECRET',
      mcpServers: { docs, off: { command: 'off' }, mine: { command: 'theirs' } },
      projects: { [box.project]: { mcpServers: { db: { command: 'db' } }, disabledMcpServers: ['off'] } },
    },
    '~/.mini-agent/mcp.json': { mcpServers: { mine: { command: 'ours' } } },
    [`${folderIn(box)}/memory/tabs.md`]: 'Prefers TABS.',
    '~/.claude/projects/-unknown/memory/lost.md': 'Lost.',
    '~/.claude/history.jsonl': `torn\n${JSON.stringify({ display: 'see [Pasted text #1 +2 lines]', pastedContents: { 1: { content: 'a\nb' } }, project: box.project })}\n`,
  });
  const { stdout } = await box.run(['import', '-y']);
  expect(stdout).toMatch(
    /mine \(everywhere\) differs.*-unknown\/memory stays behind.*Copied 3 MCP servers, 1 switched-off server, 1 memory file, 1 prompt\./s,
  );
  const config = configIn(box);
  expect(config.mcp.servers.map(({ definition }) => definition)).toEqual([
    { command: 'db' },
    { command: 'ours' },
    docs,
  ]);
  expect((await box.run(['prompt', 'go', '--json'])).stdout).toContain('Prefers TABS.');
  expect(box.read(historyFile(config))).toBe('"see a\\nb"\n');
  expect(box.read('~/.mini-agent/mcp.json')).not.toContain('SECRET');
  expect((await box.run(['import', '-y'])).stdout).toContain('nothing new');
});

test('the first start mentions the import and what is not taken, once, and /doctor keeps the list', async () => {
  const box = await scenario(['One.', 'Two.'], {
    baselines: 2,
    files: {
      '~/.claude/history.jsonl': '',
      '~/.claude/settings.json': { spinnerVerbs: ['Musing'] },
      '~/.claude/agents/a.md': '---\nname: a\ntools: Read, usages\nmemory: user\n---\n',
    },
  });
  const unused = /spinnerVerbs.*the field memory.*the tool usages/s;
  const { stderr } = await box.run(['-p', 'go']);
  expect(stderr).toContain('`mini-agent import`');
  expect(stderr).toMatch(unused);
  expect((await box.run(['-p', 'go'])).stderr).toBe('');
  expect((await box.run(['-p', '/doctor'])).stdout).toMatch(unused);
});

test('a repeat leaves out a conversation that was deleted here', async () => {
  const box = await scenario();
  transcript(box, [user('Hello'), said('m1', words('Hi.'))]);
  await box.run(['import', '--yes']);
  expect((await box.run(['sessions', 'delete', ID])).code).toBe(0);
  const { stdout, stderr } = await box.run(['import', '--yes']);
  expect(stdout + stderr).toContain('since you deleted it here: 1 conversation');
  expect(JSON.parse((await box.run(['sessions', '--json'])).stdout)).toEqual([]);
});

test('servers are brought into a file with no wrapper, and hide none that it has', async () => {
  const files = {
    '~/.claude.json': { mcpServers: { theirs: { command: 'theirs' } } },
    '~/.mini-agent/mcp.json': { mine: { command: 'ours' } },
  };
  const box = await scenario([], { files });
  await box.run(['import', '--yes']);
  expect(configIn(box).mcp.servers.map(({ name }) => name)).toEqual(['mine', 'theirs']);
});

test('a repeat brings a memory file up to date, unless it was changed here', async () => {
  const box = await scenario();
  const there = (text) =>
    Object.fromEntries(['MEMORY', 'tabs'].map((name) => [`${folderIn(box)}/memory/${name}.md`, text]));
  const here = (name) => `${configIn(box).memoryDir}/${name}.md`;
  box.write({ '~/.claude.json': { projects: { [box.project]: {} } }, ...there('Old.') });
  await box.run(['import', '-y']);
  box.write({ ...there('New.'), [here('tabs')]: 'Mine.' });
  expect((await box.run(['import', '-y'])).stdout).toMatch(/tabs.md differs.*Copied 1 memory file/s);
  expect([box.read(here('MEMORY')), box.read(here('tabs'))]).toEqual(['New.', 'Mine.']);
});
