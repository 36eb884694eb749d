import assert from 'node:assert/strict';
import { blocksOf } from '../test/support/api-rules.ts';
import { charge } from './bill.ts';
import { DONE, times } from './stage.ts';

// Each chore is one scripted model for all agents: a generator that yields a reply's calls and is given their results.
// It knows what to change, but acts only on text that a result has shown it, and spends a step to get what is missing.

const source = (name, lines, at = 0) =>
  times(
    lines / 10,
    (index) => `export function ${name}${index}(order, options = {}) {
  const items = order.items.filter((item) => item.quantity > 0);
  let total = 0;
  for (const item of items) {
    total += item.price * item.quantity;
  }
  if (options.discount) total -= options.discount;
  return Math.round(total * ${at + index + 1000}) / 100; // ${name}${index}
}

`,
  ).join('');

const RUNNER = `import { sum } from './src/sum.js';
const [count, broken] = process.argv.slice(2).map(Number);
let failed = 0;
for (let at = 0; at < count; at++) {
  if (at !== broken || sum(2, 2) === 4) console.log(\`  ✓ order \${at} keeps its total after a refund (\${at % 7} ms)\`);
  else console.log(\`  ✗ sum adds\\n    AssertionError: expected 4, got \${sum(2, 2)}\\n    at sum (src/sum.js:2:3)\`, ++failed);
}
console.log(\`\${count - failed} passed, \${failed} failed\`);
process.exitCode = failed;
`;
const BUILD = `for (let at = 0; at <= 1000; at++) process.stdout.write(\`\\r\\x1b[36mfetching\\x1b[0m \${at / 10}% of 214 packages\`);
console.log();
const isBroken = (await import('./src/sum.js')).sum(2, 2) !== 4;
for (let at = 0; at < 900; at++) {
  console.log(\`\\x1b[32mCompiling\\x1b[0m src/part\${at % 30}/module\${at}.js -> dist/module\${at}.js\`);
  if (at === 300 && isBroken) console.log('src/sum.js:2:3: error: the result does not match its contract');
}
console.log(isBroken ? '1 error' : '0 errors');
process.exitCode = Number(isBroken);
`;
const SUMMARY = '<summary>The task is to read each file and run the tests. All have passed so far.</summary>';
const PROJECT = {
  'package.json': { type: 'module' },
  'src/sum.js': 'export function sum(a, b) {\n  return a - b;\n}\n',
  'test.js': RUNNER,
  'build.js': BUILD,
};

/** Where an edit is refused, it reads the place and tries again. */
function* edit(tools, changes) {
  const call = ({ path, from, to }) => tools.edit(path, from, to);
  const results = yield changes.map(call);
  const refused = changes.filter((_, index) => results[index].isError);
  if (refused.length === 0) return;
  yield refused.map(({ path, line }) => tools.read(path, line && { offset: line, limit: 12 }));
  assert.ok(!(yield refused.map(call)).some(({ isError }) => isError), 'an edit was refused twice');
}

function* repair(tools, command) {
  let [{ text }] = yield [tools.bash(command)];
  if (!text.includes('src/sum.js:2')) [{ text }] = yield [tools.bash(`${command} | grep -a -B2 -A2 -i error`)];
  assert.match(text, /src\/sum\.js:2/);
  yield [tools.read('src/sum.js')];
  yield* edit(tools, [{ path: 'src/sum.js', from: 'a - b', to: 'a + b' }]);
  [{ text }] = yield [tools.bash(command)];
  if (!/0 (failed|errors)/.test(text)) [{ text }] = yield [tools.bash(`${command} | tail -3`)];
  assert.match(text, /0 (failed|errors)/);
}

/** It is told what the functions are called only roughly, so it starts by opening the file. */
function* editLongFile(tools) {
  const path = 'src/long.js';
  const [opening] = yield [tools.read(path)];
  const targets = [250, 430].map((index) => ({ name: `total${index}`, from: `total * ${index + 1000})` }));
  const placeIn = (text, name) => Number(new RegExp(`\\b(\\d+)\\D{1,40}\\b${name}\\b`).exec(text)?.[1]);
  let places = opening.text;
  if (!targets.every(({ name }) => places.includes(name))) {
    [{ text: places }] = yield [tools.grep('function total(250|430)\\(', path)];
  }
  const changes = targets.map(({ name, from }) => ({ path, from, to: `${from} + 1`, line: placeIn(places, name) }));
  const pages = yield changes.map(({ line }) => tools.read(path, { offset: line, limit: 12 }));
  for (const [index, { from }] of changes.entries()) assert.ok(pages[index].text.includes(from), `no "${from}"`);
  yield* edit(tools, changes.slice(0, 1));
  yield [tools.bash(`sed -i 's/let total = 0;/let total = 0.0;/' ${path}`)];
  yield* edit(tools, changes.slice(1));
}

/** Every seventh read goes back to an earlier file, near or far, whose text must then be in the request. */
const readAndTest = (tests) =>
  function* (tools) {
    for (let round = 0; round < 140; round++) {
      const index = round % 7 === 6 ? Math.max(round - (round % 2 ? 3 : 40), 0) : round;
      const [{ request }] = yield [tools.read(`src/file${index}.js`)];
      assert.ok(request.includes(`total * ${index * 100 + 1000})`), `file ${index} is not in the request`);
      const [{ text }] = yield [tools.bash(`node test.js ${tests} -1`)];
      if (!text.includes('0 failed')) yield [tools.bash(`node test.js ${tests} -1 | tail -3`)];
    }
  };

const manyFiles = Object.fromEntries(times(140, (at) => [`src/file${at}.js`, source('total', 200, at * 100)]));
const USES = times(9, (at) => ({ path: `src/use${at}.js`, from: `oldName(${at})`, to: `newName(${at})` }));

const CHORES = [
  {
    name: 'rename in 9 files',
    // pi's whole bill here is less than a request with more than four tools costs.
    rival: 'Claude Code',
    files: Object.fromEntries(USES.map(({ path, from }) => [path, `${source('total', 150)}export default ${from};\n`])),
    *model(tools) {
      const [{ text }] = yield [tools.grep('oldName', 'src')];
      for (const { from } of USES) assert.ok(text.includes(from));
      yield* edit(tools, USES);
    },
  },
  { name: 'one failure in 5,000 tests', model: (tools) => repair(tools, 'node test.js 5000 2500') },
  { name: 'one error in a noisy build', model: (tools) => repair(tools, 'node build.js') },
  { name: 'two edits in 5,000 lines', files: { 'src/long.js': source('total', 5000) }, model: editLongFile },
  { name: '280 steps, 1 KB test logs', files: manyFiles, model: readAndTest(18) },
  { name: '280 steps, 4 KB test logs', files: manyFiles, model: readAndTest(70) },
  { name: '280 steps, 12 KB test logs', files: manyFiles, model: readAndTest(210) },
];

function toolsOf({ agent, path }, declared) {
  const hasGrep = declared.some(({ name }) => name === 'Grep');
  return {
    read: (name, range) => agent.read(path(name), range),
    edit: (name, from, to) => agent.edit(path(name), from, to),
    bash: agent.bash,
    grep: (pattern, name) => (hasGrep ? agent.grep(pattern, path(name)) : agent.bash(`grep -rnE '${pattern}' ${name}`)),
  };
}

function resultsIn({ messages }, request) {
  const blocks = blocksOf(messages.findLast(({ role }) => role === 'user').content);
  const results = blocks.filter(({ type }) => type === 'tool_result');
  // Results may come in the order that their calls ended.
  const sorted = results.sort((one, other) =>
    one.tool_use_id.localeCompare(other.tool_use_id, 'en', { numeric: true }),
  );
  const textOf = (content) =>
    blocksOf(content)
      .flatMap(({ text }) => text ?? [])
      .join('\n');
  return sorted.map(({ tool_use_id: id, content, is_error: isError }) => ({
    id,
    text: textOf(content),
    isError,
    request,
  }));
}

async function play(stage, { files, model }) {
  stage.write({ ...PROJECT, ...files });
  const cache = new Set();
  const answered = new Set();
  let [billed, steps] = [0, 0];
  let script;
  let reply;
  await stage.print((index) => {
    const request = String(stage.requests[index].body);
    const body = JSON.parse(request);
    const { usage, cost } = charge(cache, body);
    billed += cost;
    const results = resultsIn(body, request);
    // A request for a summary repeats results. It is billed, and is no step.
    if (answered.has(results[0]?.id)) return { content: [{ type: 'text', text: SUMMARY }], usage };
    steps++;
    for (const { id } of results) answered.add(id);
    script ??= model(toolsOf(stage, body.tools));
    // Results that a compaction took away are asked for again.
    if (!reply || results.length > 0) reply = script.next(results).value ?? [{ type: 'text', text: DONE }];
    return { content: reply, usage: { ...usage, output_tokens: Math.ceil(JSON.stringify(reply).length / 3) } };
  });
  return [billed, steps];
}

/** Bytes and steps do not vary, so one run with no warm-up is enough. */
export const CHORE_WORKLOADS = CHORES.map((chore) => ({
  name: `chore, ${chore.name}`,
  rival: chore.rival,
  runs: 0,
  files: 0,
  goals: { 'billed input, tokens': 0.5, steps: 1 },
  run: (stage) => play(stage, chore),
}));
