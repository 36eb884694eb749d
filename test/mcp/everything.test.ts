import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { EVERYTHING, using } from './servers.ts';

const STDIO = { command: process.execPath, args: [EVERYTHING, 'stdio'] };

async function serve(type, port = 0) {
  const preload = pathToFileURL(join(import.meta.dirname, 'loopback.js')).href;
  const child = spawn(process.execPath, ['--import', preload, EVERYTHING, type === 'http' ? 'streamableHttp' : 'sse'], {
    env: { LOOPBACK_PORT: String(port) },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [bound] = await once(child, 'message');
  return { child, port: bound, entry: { type, url: `http://127.0.0.1:${bound}/${type === 'http' ? 'mcp' : 'sse'}` } };
}

test.each(['stdio', 'http', 'sse'])('server-everything works over %s', async (type) => {
  const uri = 'demo://resource/dynamic/text/1';
  const { run, api } = await scenario([
    [
      call('mcp__all__get-sum', { a: 2, b: 3 }),
      call('mcp__all__get-tiny-image'),
      call('UseTool', { name: 'ListMcpResourcesTool' }),
      call('UseTool', { name: 'ReadMcpResourceTool', input: { server: 'all', uri } }),
    ],
    'Done.',
  ]);
  const all = type === 'stdio' ? STDIO : (await serve(type)).entry;
  const result = await run(['-p', `Look at @all:${uri}.`, ...using({ all }), 'ReadMcpResourceTool']);
  expect(result).toEqual({ code: 0, stdout: 'Done.\n', stderr: '' });
  expect(JSON.stringify(api.requests[0].body.system)).toContain('From the MCP server all');
  expect(api.requests[0].text).toContain(`[Attached: all:${uri}]\\nResource 1`);
  const [sum, image, list, read] = api.requests[1].results;
  expect(sum.text).toContain('is 5');
  expect(image.content[1].source.media_type).toBe('image/png');
  expect(list.text).toMatch(/"uri":"demo:.*"uriTemplate"/s);
  expect(read.text).toContain('Resource 1');
});

test('a prompt is a command, with its arguments checked', async () => {
  const { run, api } = await scenario(['Sunny.']);
  await run(['-p', '/mcp__all__args-prompt "New York" New York', ...using({ all: STDIO })]);
  expect(api.requests[0].body.messages[0].content.at(-1).text).toMatch(/weather in New York, New York/);
  const { code, stderr } = await run(['-p', '/mcp__all__args-prompt', ...using({ all: STDIO })]);
  expect(code).not.toBe(0);
  expect(stderr).toContain('Usage: /mcp__all__args-prompt <city> [state]');
});

test.each(['http', 'sse'])('a restarted %s server gets a new session', async (type) => {
  const { child, port, entry } = await serve(type);
  const echo = call('mcp__all__echo', { message: 'again' });
  const restart = async () => {
    child.kill('SIGKILL');
    await once(child, 'exit');
    await serve(type, port);
    return echo;
  };
  const { run, api } = await scenario([restart, 'Done.']);
  await run(['-p', 'go', ...using({ all: entry })]);
  expect(api.requests[1].results[0].text).toBe('Echo: again');
});

test.each(['http', 'sse'])(
  'headers are sent over %s, and a server that wants OAuth gets a clear message',
  async (type) => {
    const seen = [];
    const server = createServer((request, response) => {
      seen.push(request.headers.authorization);
      response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { run } = await scenario(['Done.']);
    const url = `http://127.0.0.1:${server.address().port}/mcp`;
    const locked = { type, url, headers: { Authorization: 'Bearer ${TOKEN}' } };
    const { stdout, stderr } = await run(
      ['-p', 'go', '--output-format', 'stream-json', '--verbose', ...using({ locked })],
      {
        env: { TOKEN: 'stale' },
      },
    );
    expect(new Set(seen)).toEqual(new Set(['Bearer stale']));
    expect(stderr).toMatch(/locked is not available.*mcp login locked/);
    expect(JSON.parse(stdout.split('\n')[0]).mcp_servers).toEqual([{ name: 'locked', status: 'needs-auth' }]);
  },
);
