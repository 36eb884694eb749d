import { spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

// A stdio MCP server that behaves, or misbehaves, as its one JSON argument says.

const plan = JSON.parse(process.argv[2]);
const numbered = Array.from({ length: plan.count ?? 0 }, (_, index) => ({
  name: `action_${index}`,
  description: index === 123 ? 'Refunds an invoice' : `Does thing ${index}. ${'Filler. '.repeat(30)}`,
  inputSchema: { type: 'object', properties: { id: { type: 'string' } } },
}));
let tools = [...(plan.tools ?? []), ...numbered].map((tool) =>
  typeof tool === 'string' ? { name: tool, inputSchema: { type: 'object' } } : tool,
);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const text = (words) => ({ content: [{ type: 'text', text: words }] });

let answered;

const CALLS = {
  form() {
    send({ id: 'form', method: 'elicitation/create', params: plan.asks });
    return new Promise((done) => {
      answered = done;
    });
  },
  reply: (input) => input,
  env: () => text(JSON.stringify({ env: process.env, args: process.argv.slice(3) })),
  flood: () => text(JSON.stringify(Array.from({ length: 20_000 }, (_, id) => ({ id, note: 'a, b' })))),
  crash() {
    console.error('out of cheese');
    process.exit(3);
  },
  hang: () => new Promise(() => {}),
  grow() {
    tools = [...tools, { name: 'added', inputSchema: { type: 'object' } }];
    send({ method: 'notifications/tools/list_changed' });
    return text('grown');
  },
};

const METHODS = {
  async initialize({ protocolVersion }) {
    while (plan.waitFor && !existsSync(plan.waitFor)) {
      await new Promise((done) => setTimeout(done, 20));
    }
    const capabilities = { tools: { listChanged: true } };
    return {
      protocolVersion,
      capabilities,
      serverInfo: { name: 'test', version: '1' },
      instructions: plan.instructions,
    };
  },
  'tools/list'({ cursor = '0' } = {}) {
    const end = Number(cursor) + 100;
    return { tools: tools.slice(Number(cursor), end), nextCursor: end < tools.length ? String(end) : undefined };
  },
  'tools/call': ({ name, arguments: input }) => CALLS[name]?.(input) ?? text(`${name} got ${JSON.stringify(input)}`),
};

if (plan.pidFile) {
  const stubborn = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000)';
  const helper = spawn(process.execPath, ['-e', stubborn], { stdio: 'ignore' });
  writeFileSync(plan.pidFile, `${process.pid} ${helper.pid}`);
}
for await (const line of createInterface(process.stdin)) {
  const { id, method, params, result: answer } = JSON.parse(line);
  if (plan.noisy) {
    process.stdout.write('Listening...\n{"level":"info"}\n\n');
    process.stderr.write('chatter\n'.repeat(50_000));
  }
  if (answer) answered(text(JSON.stringify(answer)));
  else if (id !== undefined) void Promise.resolve(METHODS[method](params)).then((result) => send({ id, result }));
}
