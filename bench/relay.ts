import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterClearing, chargeInput, readPrompt } from '../test/support/api-rules.ts';
import { call, text } from '../test/support/fake-api.ts';
import { startServer } from './server.ts';

// A loopback endpoint whose model is whoever answers: a person, or another program.

const POLL_MS = 100;
const fileOf = (folder, number, kind) => join(folder, `${String(number).padStart(3, '0')}.${kind}`);

/** A reader never sees half of it. */
function publish(path, content) {
  writeFileSync(`${path}.part`, content);
  renameSync(`${path}.part`, path);
}

function blockText(block) {
  if (typeof block === 'string') return block;
  if (block.type === 'tool_use') return `CALL ${block.name} ${JSON.stringify(block.input)}`;
  if (block.type !== 'tool_result') return block.text ?? `[${block.type}]`;
  return `[${block.is_error ? 'failed' : 'result'}]\n${[block.content ?? []].flat().map(blockText).join('\n')}`;
}

/** The request in the order that a model reads it. */
function partsOf({ tools = [], system = [], messages }) {
  return [
    ...tools.map((tool) => [`tool ${tool.name}`, `${tool.description ?? ''}\n${JSON.stringify(tool.input_schema)}`]),
    ...[system].flat().map((block) => ['system', blockText(block)]),
    ...messages.flatMap(({ role, content }) => [content].flat().map((block) => [role, blockText(block)])),
  ];
}

/** Words, then any number of `CALL Name {json}`, each at the start of a line. */
export function parseReply(reply) {
  const [words, ...calls] = `\n${reply}`.split(/\nCALL /);
  const blocks = calls.map((one) => {
    const [, name, input] = /^([\w-]*)([^]*)$/.exec(one);
    return call(name, JSON.parse(input.trim() || '{}'));
  });
  if (!words.trim() && blocks.length === 0) throw new Error('The reply is empty.');
  return words.trim() ? [text(words.trim()), ...blocks] : blocks;
}

/**
 * Writes what is new in each request to `NNN.request` in `folder`. The reply is `NNN.reply`, or what `command` prints
 * when given that text. Usage is the fake API's estimate.
 */
export async function startRelay(folder, command) {
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length > 0) throw new Error(`${folder} is not empty. Give the relay a new folder.`);
  const seen = new Set();
  const cache = new Set();
  const waiting = new Map();
  let count = 0;

  function newPart(body) {
    const hash = createHash('sha256');
    const parts = partsOf(body);
    const prefixes = parts.map((part) => hash.update(JSON.stringify(part)).copy().digest('hex'));
    const known = prefixes.findLastIndex((prefix) => seen.has(prefix)) + 1;
    seen.add(prefixes.at(-1));
    // The model knows what it has just said.
    const start = parts.findIndex(([role], index) => index >= known && role !== 'assistant');
    const shown = parts.slice(Math.max(start, 0)).map(([role, words]) => `=== ${role} ===\n${words}\n`);
    return `${known === 0 || start < 0 ? '=== a new history starts here ===\n' : ''}${shown.join('')}`;
  }

  async function reply(body) {
    const number = ++count;
    const [input, replyFile] = [newPart(body), fileOf(folder, number, 'reply')];
    publish(fileOf(folder, number, 'request'), input);
    try {
      if (command) publish(replyFile, execSync(command, { input, env: { ...process.env, RELAY_STEP: number } }));
      while (!existsSync(replyFile)) await sleep(POLL_MS, undefined, { ref: false });
      return parseReply(readFileSync(replyFile, 'utf8'));
    } catch (error) {
      return [text(`The relay has no usable reply ${number}: ${error.message}`)];
    }
  }

  async function billedReply(body) {
    const input = chargeInput(cache, body, readPrompt(body.context_management ? afterClearing(body) : body));
    const content = await reply(body);
    return { content, usage: { ...input, output_tokens: Math.ceil(JSON.stringify(content).length / 3) } };
  }

  const api = await startServer((index) => {
    const raw = api.requests[index].body.toString();
    // A client that tires of waiting sends the same request again.
    if (!waiting.has(raw))
      waiting.set(
        raw,
        billedReply(JSON.parse(raw)).finally(() => waiting.delete(raw)),
      );
    return waiting.get(raw);
  });
  return {
    url: api.url,
    close(summary) {
      publish(join(folder, 'end'), summary);
      api.close();
    },
  };
}

/** Answers the open request with `reply`, if given. Resolves to the next request, or to the run's summary. */
export async function takeTurn(folder, reply) {
  const open = () =>
    (existsSync(folder) ? readdirSync(folder) : [])
      .filter((name) => name.endsWith('.request'))
      .map((name) => Number.parseInt(name, 10))
      .find((number) => !existsSync(fileOf(folder, number, 'reply')));
  if (reply !== undefined) {
    parseReply(reply);
    if (!open()) throw new Error('No request waits for a reply.');
    publish(fileOf(folder, open(), 'reply'), reply);
  }
  while (!existsSync(join(folder, 'end')) && !open()) await sleep(POLL_MS);
  return readFileSync(
    existsSync(join(folder, 'end')) ? join(folder, 'end') : fileOf(folder, open(), 'request'),
    'utf8',
  );
}
