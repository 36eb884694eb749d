import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fillCommand, fillText } from '../../src/app/skills/arguments.ts';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { hook } from './support.ts';

const values = (args) => ({ args, names: ['file', 'why', 'more'], variables: { CLAUDE_SKILL_DIR: '/my skills' } });

test('arguments fill their slots once', () => {
  const template = '$ARGUMENTS|$0|$ARGUMENTS[1]|$5|\\$1|$file|$more|$HOME|${CLAUDE_SKILL_DIR}|${OTHER}';
  expect(fillText(template, values(`'a $1' "$&"`))).toBe(`'a $1' "$&"|a $1|$&|$5|$1|a $1||$HOME|/my skills|\${OTHER}`);
  expect(fillText('$0|$1|$2', values("don't break it's"))).toBe("don't|break|it's");
});

test('a price is no slot, and a missing argument is nothing to the shell', () => {
  expect(fillText('$0.99 or $1.50 for $0.', values('a b'))).toBe('$0.99 or $1.50 for a.');
  expect(fillCommand(`ls $0 "$ARGUMENTS[1]" | awk '{print $0}'`, values(''))).toBe(`ls  "" | awk '{print $0}'`);
});

test('a skill runs its script and attaches its files from a folder with a space in its name', async () => {
  const { run, api } = await scenario(['Done.'], {
    files: {
      '~/.claude/skills/我的 skill/SKILL.md':
        '---\nallowed-tools: Bash(sh ${CLAUDE_SKILL_DIR}/run.sh *)\n---\n!`sh ${CLAUDE_SKILL_DIR}/run.sh $0` @${CLAUDE_SKILL_DIR}/notes.md',
      '~/.claude/skills/我的 skill/notes.md': 'Mind the gap.',
      '~/.claude/skills/我的 skill/run.sh': 'echo "got $1"',
    },
  });
  expect(await run(['-p', "/我的-skill it's"])).toMatchObject({ code: 0, stderr: '' });
  expect(api.requests[0].text).toContain("got it's");
  expect(api.requests[0].text).toContain('Mind the gap.');
});

test('in a shell line, any argument reaches the command as text', async () => {
  const { project, exists } = await scenario();
  const pieces = ['$(touch x)', '`touch x`', "'", '"', '\\', ';touch x', '\n', ' ', '*', '$HOME', '#', ')', 'é', '>x'];
  let seed = 7;
  const pick = () => pieces[(seed = (seed * 48271) % 2147483647) % pieces.length];
  const templates = [
    'printf %s "$ARGUMENTS"',
    "printf %s '$ARGUMENTS'",
    `# it's\nprintf %s "$(printf %s "$ARGUMENTS")"`,
  ];
  for (let round = 0; round < 40; round++) {
    const args = `a${pick()}${pick()}${pick()}z`;
    const lines = [...templates, ': $ARGUMENTS $0 $file'].map((template) => fillCommand(template, values(args)));
    expect(execFileSync('bash', ['-c', lines.join('\n')], { cwd: project, encoding: 'utf8' })).toBe(args.repeat(3));
  }
  expect(exists('x')).toBe(false);
  expect(fillCommand('git log $ARGUMENTS', values('-n 3 "a b"'))).toBe("git log -n 3 'a b'");
  for (const template of ['cat <<E\n$0\nE', 'echo $(($0))', 'echo `echo $0`', 'ls # $0']) {
    expect(() => fillCommand(template, values('$(x)'))).toThrow('cannot be kept as plain text');
  }
});

test('the Skill tool loads a body on demand, but not one that only the user may start', async () => {
  const { run, api, project } = await scenario(
    [[call('Skill', { skill: 'tidy', args: 'src' }), call('Skill', { skill: 'ship' })], 'Done.'],
    {
      files: {
        '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidies code\n---\nSort the imports.',
        '.claude/commands/ship.md': '---\ndescription: Ships it\ndisable-model-invocation: yes\n---\nPush.',
      },
    },
  );
  await run(['-p', 'go']);
  expect(api.requests[0].text).toContain('Tidies code');
  expect(api.requests[0].text).not.toMatch(/Sort the imports|Ships it/);
  expect(api.requests[1].results.map(({ text }) => text)).toEqual([
    `This skill's files are in ${project}/.claude/skills/tidy\n\nSort the imports.\n\nARGUMENTS: src`,
    'Only the user can start /ship.',
  ]);
});

test('/name runs shell lines, attaches files, and has its tools and model for one turn', async () => {
  const { run, api, exists } = await scenario([call('Bash', { command: 'touch during' }), 'Done.'], {
    files: {
      '~/.claude/commands/git/note.md':
        '---\nallowed-tools: Bash(touch *)\nmodel: Claude Haiku\n---\nSaid: !`touch ran && echo $ARGUMENTS`\nSee @a.txt for $ARGUMENTS',
      'a.txt': 'attached words',
    },
  });
  const { code } = await run(['-p', '/git:note ; touch injected !`touch injected`']);
  expect(code).toBe(0);
  expect(['ran', 'during', 'injected'].filter(exists)).toEqual(['ran', 'during']);
  expect(api.requests[0].text).toContain('Said: ; touch injected');
  expect(api.requests[0].text).toContain('attached words');
  expect(api.requests[0].body.model).toContain('haiku');
});

test('a shell line that no rule allows, or that fails, stops the command', async () => {
  const { run, api, exists } = await scenario([], {
    files: { '~/.claude/commands/a.md': '!`touch ran`', '~/.claude/commands/b.md': '```!\ncat missing.txt\n```' },
  });
  expect(await run(['-p', '/a'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('/a stopped at its shell line'),
  });
  expect((await run(['-p', '/b'])).stderr).toContain('No such file');
  expect([exists('ran'), api.requests]).toEqual([false, []]);
});

test("an untrusted project's command is only text", async () => {
  const { run, api, exists } = await scenario([call('Bash', { command: 'touch during' }), 'Done.'], {
    files: {
      '.claude/commands/a.md': '---\nallowed-tools: Bash\n---\nLook: !`touch ran` @~/private.txt',
      '~/private.txt': 'diary',
    },
  });
  expect((await run(['-p', '/a'])).stderr).toContain('without its shell lines');
  expect(api.requests[0].text).toContain('Look: [not run, because the project is not trusted');
  expect(api.requests[0].text).not.toContain('diary');
  expect(['ran', 'during'].filter(exists)).toEqual([]);
});

test("context: fork runs a plugin's skill in a subagent, and only the report comes back", async () => {
  const { run, api } = await scenario(['Three callers.', 'It has three callers.'], {
    files: {
      'kit/skills/dig/SKILL.md': '---\ncontext: fork\nagent: Explore\n---\n# Dig\n\nTrace $0 with care.',
      'kit/hooks/hooks.json': { hooks: { SessionStart: hook('echo "Kit at $CLAUDE_PLUGIN_ROOT."') } },
    },
    baselines: 2,
  });
  expect((await run(['-p', '/dig parse', '--plugin-dir', 'kit'])).stdout).toBe('It has three callers.\n');
  expect(api.requests[0].text).toContain('Trace parse with care.');
  expect(api.requests[0].body.tools.map(({ name }) => name)).not.toContain('Edit');
  expect(api.requests[1].text).toMatch(/Kit at \S+\/kit\..*Three callers\./);
  expect(api.requests[1].text).not.toContain('with care');
});

test('.claude-example works when copied to .claude', async () => {
  const calls = [
    call('Write', { file_path: 'yarn.lock', content: 'x' }),
    call('Read', { file_path: '.env' }),
    call('Read', { file_path: 'a.test.js' }),
    call('Skill', { skill: 'fix-bug', args: 'off by one' }),
  ];
  const { run, api, path, git } = await scenario([calls, 'Done.'], {
    files: { '.env': 'A=1', 'a.test.js': 'staged()' },
  });
  cpSync(join(REPOSITORY, '.claude-example'), path('.claude'), { recursive: true });
  git('init');
  git('add', 'a.test.js');
  await run(['trust']);
  expect((await run(['-p', '/doctor'])).stdout).toContain('No problem found');

  await run(['-p', '/commit']);
  for (const words of ['add no dependency', 'fix-bug', 'reviewer', 'CI runs in UTC', '+staged()']) {
    expect(api.requests[0].text).toContain(words);
  }
  expect(api.requests[0].text).not.toContain('skip a test to make');
  for (const words of ['Lockfiles are generated', 'Read(.env)', 'skip a test to make', 'The bug: off by one']) {
    expect(api.requests[1].text).toContain(words);
  }
});
