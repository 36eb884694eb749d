import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { call } from '../test/support/fake-api.ts';
import { COMMAND } from '../test/support/sandbox.ts';

const MODEL = 'claude-sonnet-5-6';
const FOUR_TOOLS = 'Bash,Read,Edit,Write';
const KEY = 'dummy-key-for-the-benchmark';

const claudeStyle = {
  args: ['--model', MODEL, '--permission-mode', 'manual', `--allowedTools=${FOUR_TOOLS}`],
  read: (path, range) => call('Read', { file_path: path, ...range }),
  grep: (pattern, path) => call('Grep', { pattern, path, output_mode: 'content' }),
  edit: (path, from, to) => call('Edit', { file_path: path, old_string: from, new_string: to }),
  bash: (command) => call('Bash', { command }),
};

/** mini-agent, and each peer that is installed in the folder `peersDir`. All run on the Node found there, if any. */
export function findAgents(peersDir) {
  const peerBin = (name) => join(peersDir ?? '', 'node_modules/.bin', name);
  const node = peersDir && existsSync(peerBin('node')) ? peerBin('node') : process.execPath;
  const common = { PATH: `${dirname(node)}:${process.env.PATH}`, ANTHROPIC_API_KEY: KEY };
  const ours = { ...claudeStyle, name: 'mini-agent', command: COMMAND, node, env: common, files: () => ({}) };
  const peers = [
    {
      ...claudeStyle,
      name: 'Claude Code',
      package: '@anthropic-ai/claude-code',
      command: peerBin('claude'),
      env: { ...common, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
      files: (_url, project) => ({
        '~/.claude.json': {
          hasCompletedOnboarding: true,
          customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
          projects: { [project]: { hasTrustDialogAccepted: true } },
        },
      }),
    },
    {
      name: 'pi',
      package: '@earendil-works/pi-coding-agent',
      command: peerBin('pi'),
      args: ['--offline', '--model', `anthropic/${MODEL}`],
      env: common,
      files: (baseUrl) => ({ '~/.pi/agent/models.json': { providers: { anthropic: { baseUrl } } } }),
      read: (path, range) => call('read', { path, ...range }),
      edit: (path, oldText, newText) => call('edit', { path, edits: [{ oldText, newText }] }),
      bash: (command) => call('bash', { command }),
    },
  ];
  return [ours, ...peers.filter(({ command }) => peersDir && existsSync(command))];
}
