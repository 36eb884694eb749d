import { once } from 'node:events';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { text as readAll } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { REPOSITORY } from '../test/support/sandbox.ts';

const STREAMING = ['--input-format', 'stream-json', '--output-format', 'stream-json'];
const userLine = (content) => `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;

function runLibrary(stage, options) {
  const all = {
    model: 'sonnet',
    settingSources: ['user', 'project', 'local'],
    allowedTools: ['Bash', 'mcp__records'],
    ...options,
  };
  const program = `import { query } from '${pathToFileURL(join(REPOSITORY, 'dist/index.js')).href}';
    for await (const { result } of query({ prompt: 'go', options: ${JSON.stringify(all)} })) if (result) console.log(result);`;
  return stage.measure('node', ['--input-type=module', '-e', program]);
}

/** Sends one prompt as an editor would. */
async function actAsEditor(child, cwd, resumes) {
  const [errors, exit, said] = [readAll(child.stderr), once(child, 'exit'), []];
  const { agent } = client({ name: 'bench' })
    .onNotification('session/update', ({ params }) => void said.push(params.update.content?.text))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', { protocolVersion: 1 });
  const place = { cwd, mcpServers: [] };
  const { sessionId } = resumes
    ? (await agent.request('session/list', { cwd })).sessions[0]
    : await agent.request('session/new', place);
  if (resumes) await agent.request('session/load', { sessionId, ...place });
  await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'go' }] });
  child.stdin.end();
  return { code: (await exit)[0], stdout: said.join(''), stderr: await errors };
}

/** Each runs one turn, which ends with the text `mark`. */
export const INTERFACES = {
  command: (stage, { args = [] }) => stage.measure(stage.agent.command, ['-p', 'go', ...stage.agent.args, ...args]),
  'stream-json': (stage, { args = [] }) =>
    stage.measure(stage.agent.command, [...STREAMING, ...stage.agent.args, ...args], { input: userLine('go') }),
  library: (stage, { options }) => runLibrary(stage, options),
  ACP: (stage, { args = [] }, mark) =>
    stage.measure(stage.agent.command, ['acp', ...stage.agent.args, ...args.filter((arg) => arg !== '--continue')], {
      talk: (child) => actAsEditor(child, stage.project, args.includes('--continue')),
      expected: mark,
    }),
  /** From launch to the first key, plus from Enter to the answer. */
  REPL: (stage, { args = [] }, mark) =>
    stage.inRepl(args, async (repl) => {
      const readyMs = (await repl.ready()) - repl.startedAt;
      const sentAt = await repl.submit();
      return { wallMs: readyMs + (await repl.shows(mark)) - sentAt, peakMb: repl.peakMb() };
    }),
};
