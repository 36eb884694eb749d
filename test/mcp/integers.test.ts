import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readAll } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { lineMarker, markIntegers, unmarkIntegers } from '../../src/core/integers.ts';
import { call, scenario } from '../support/scenario.ts';
import { using } from './servers.ts';

const ID = '1234567890123456789';
const INPUT = `{"id":${ID},"more":[-${ID}1,1.5,"${ID}"]}`;

/** Works on text, so that it rounds nothing itself. It gives a call's arguments back as its structured result. */
function answer(line) {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: `{"protocolVersion":"${params?.protocolVersion}","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}`,
    'tools/list':
      '{"tools":[{"name":"get","inputSchema":{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807}}}}]}',
    'tools/call': `{"content":[],"structuredContent":${/"arguments":(\{.*?\})/.exec(line)?.[1]}}`,
  };
  return id === undefined ? '' : `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method] ?? '{}'}}`;
}

const SERVERS = {
  stdio: () => ({
    command: process.execPath,
    args: [
      '-e',
      `require('readline').createInterface(process.stdin).on('line', (l) => console.log((${String(answer)})(l)))`,
    ],
  }),
  async http() {
    const serve = async (request, response) => {
      const body = request.method === 'POST' && answer(await readAll(request));
      response.writeHead(body ? 200 : body === '' ? 202 : 405, { 'content-type': 'application/json' }).end(body || '');
    };
    const server = createServer((request, response) => void serve(request, response)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    return { type: 'http', url: `http://127.0.0.1:${server.address().port}/` };
  },
};

test.each(Object.keys(SERVERS))('a 64-bit id keeps its digits both ways over %s, and after a resume', async (kind) => {
  const { run, api } = await scenario([{ ...call('mcp__db__get'), rawInput: INPUT }, 'Done.', 'Again.']);
  const flags = using({ db: await SERVERS[kind]() });
  const { stdout } = await run(['-p', 'go', '--output-format', 'stream-json', ...flags]);
  expect(api.requests[1].results[0].text).toBe(INPUT);
  expect(stdout).toContain(`"input":${INPUT}`);
  await run(['-c', '-p', 'more', ...flags]);
  expect(api.requests[2].text).toContain(`"input":${INPUT}`);
  expect(api.requests[2].text).toContain('"maximum":9223372036854775807');
});

test('marking changes only what would be rounded, wherever a stream is cut', () => {
  const json = `{"é":"\\"${ID}","b":0.${ID},"c":${ID}e2,"d":9007199254740991,"e":${ID}}`;
  expect(JSON.parse(markIntegers(json))).toEqual({ ...JSON.parse(json), e: expect.stringContaining(ID) });
  expect(unmarkIntegers(markIntegers(json))).toBe(json);
  const bytes = Buffer.from(`id: ${ID}\ndata: ${json}\n\n${json}`);
  for (let cut = 0; cut <= bytes.length; cut++) {
    const mark = lineMarker();
    const marked = Buffer.concat([mark(bytes.subarray(0, cut)), mark(bytes.subarray(cut)), mark()]).toString();
    expect(marked).toBe(`id: ${ID}\ndata: ${markIntegers(json)}\n\n${markIntegers(json)}`);
  }
});
