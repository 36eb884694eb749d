import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { checkoutRoot, snapshot, writePatch } from './patch.js';
import { hideToken } from './token.js';

// The action's last step: runs the prompt, and writes the outputs, also after a run that failed.

/** GitHub takes 1 MB of outputs from a job. */
const MAX_RESULT = 100_000;
const ROOT = join(import.meta.dirname, '..');
const COMMAND = join(ROOT, 'bin/mini-agent');

const {
  MINI_AGENT_ACTION_PROMPT: prompt = '',
  MINI_AGENT_ACTION_KEY: key,
  MINI_AGENT_ACTION_ARGS: lines = '',
  ...inherited
} = process.env;
const env = { ...inherited, ...(key && { ANTHROPIC_API_KEY: key }) };
const folder = mkdtempSync(join(env.RUNNER_TEMP, 'mini-agent-'));
const flags = lines
  .split('\n')
  .flatMap((line) => /^(-[^\s=]+)\s+(.+)$/.exec(line.trim())?.slice(1) ?? (line.trim() || []));

/** Without a sandbox each command would be denied, and the run paid for all the same. */
function requireSandbox() {
  const args = [COMMAND, '-p', '/builtin:sandbox', '--bare', '--permission-mode=auto'];
  const { stdout, stderr } = spawnSync(process.execPath, args, { env, encoding: 'utf8', stdio: ['ignore'] });
  if (!stdout.startsWith('The sandbox works')) throw new Error(stdout.split('\n')[0] || stderr);
}

/** The prompt is piped in, so that a flag, `/command` or `@path` in it is not acted on. */
async function runAgent() {
  const words = readFileSync(join(ROOT, 'prompts/action.md'), 'utf8').trim();
  const args = [COMMAND, '-p', words, '--permission-mode=auto', ...flags, '--output-format=json'];
  const agent = spawn(process.execPath, args, { env, stdio: ['pipe', 'pipe', 'inherit'] });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => agent.kill(signal));
  agent.stdin.on('error', () => {}).end(prompt);
  const [json, [code]] = await Promise.all([readAll(agent.stdout), once(agent, 'exit')]);
  return { json, code: code ?? 1 };
}

function setOutputs(outputs) {
  const end = randomUUID();
  for (const [name, value] of Object.entries(outputs))
    appendFileSync(env.GITHUB_OUTPUT, `${name}<<${end}\n${value}\n${end}\n`);
}

async function main() {
  if (!prompt.trim()) throw new Error('The input `prompt` is empty.');
  const top = checkoutRoot();
  if (!top) throw new Error(`${process.cwd()} is not a git checkout. Run actions/checkout first.`);
  requireSandbox();
  const before = snapshot(top, folder);
  const restoreToken = hideToken(top);
  const { json, code } = await runAgent().finally(restoreToken);
  const [resultFile, patch] = ['result.json', 'changes.patch'].map((name) => join(folder, name));
  writeFileSync(resultFile, json);
  const result = [JSON.parse(json || '{}')].flat().at(-1).result ?? '';
  setOutputs({ result: result.slice(0, MAX_RESULT), 'result-file': resultFile });
  console.error(result);
  writePatch(top, before, snapshot(top, folder), patch);
  setOutputs({ patch, changed: statSync(patch).size > 0 });
  return code;
}

// The runner obeys lines such as `::add-mask::` in the log. All goes to one stream, to keep its order.
const resume = randomUUID();
console.error(`::stop-commands::${resume}`);
process.exitCode = await main().catch((error) => {
  console.error(error.message);
  return 2;
});
console.error(`\n::${resume}::`);
