// A one-layer Llama in GGUF form, whose few weights are chosen so that its replies are known: offered tools, it makes
// one call; once the prompt holds a tool's result, or offers no tools, it says "Done.".

const WIDTH = 64;
/** What the first places of the hidden state stand for. The last keeps an ordinary token's state from being zero. */
const [MY_TURN, FINISH, HAVE_SPOKEN, ORDINARY] = [0, 1, 2, 3];
const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, byte: 6 };
const SPACE = '\u2581';

const TEMPLATE = [
  '{% if tools %}<|offer|>{% for tool in tools %}{{ tool.function | tojson }}{% endfor %}<|stop|>',
  '{% else %}<|bare|>{% endif %}',
  '{% for message in messages %}<|{{ message.role }}|>',
  '{% if message.content is string %}{{ message.content }}',
  '{% else %}{% for part in message.content or [] %}{{ part.text }}{% endfor %}{% endif %}',
  '{% for call in message.tool_calls or [] %}',
  '<use>{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}</use>',
  '{% endfor %}<|stop|>{% endfor %}',
  '{% if add_generation_prompt %}<|assistant|>{% endif %}',
].join('');

function vocabularyWith(call) {
  const letters = `abcdefghijklmnopqrstuvwxyz${SPACE}`.split('');
  const marks = ['start', 'stop', 'offer', 'bare', 'system', 'user', 'assistant', 'tool'];
  const hex = (byte) => byte.toString(16).toUpperCase().padStart(2, '0');
  return [
    ['<unk>', 'unknown'],
    ...marks.map((mark) => [`<|${mark}|>`, 'control']),
    ...Array.from({ length: 256 }, (_, byte) => [`<0x${hex(byte)}>`, 'byte']),
    ...[call, 'Done.', ...letters, ...letters.flatMap((one) => letters.map((other) => one + other))].map((text) => [
      text,
      'normal',
    ]),
  ];
}

/** Zero, apart from the cells given as row, column and value. */
function weights(rows, cells = []) {
  const values = new Float32Array(rows * WIDTH);
  for (const [row, column, value] of cells) values[row * WIDTH + column] = value;
  return { shape: [WIDTH, rows], values };
}

function tensorsFor(tokens, call) {
  const id = (text) => tokens.indexOf(text);
  const meanings = {
    '<|assistant|>': MY_TURN,
    '<|tool|>': FINISH,
    '<|bare|>': FINISH,
    [call]: HAVE_SPOKEN,
    'Done.': HAVE_SPOKEN,
  };
  const norm = { shape: [WIDTH], values: new Float32Array(WIDTH).fill(1) };
  return {
    token_embd: weights(
      tokens.length,
      tokens.map((text, row) => [row, meanings[text] ?? ORDINARY, 1]),
    ),
    'blk.0.attn_norm': norm,
    // With no queries and keys, attention is the mean of the prompt. The gain lets a single FINISH in it count.
    'blk.0.attn_q': weights(WIDTH),
    'blk.0.attn_k': weights(WIDTH),
    'blk.0.attn_v': weights(WIDTH, [[FINISH, FINISH, 100]]),
    'blk.0.attn_output': weights(WIDTH, [[FINISH, FINISH, 1000]]),
    'blk.0.ffn_norm': norm,
    'blk.0.ffn_gate': weights(WIDTH),
    'blk.0.ffn_up': weights(WIDTH),
    'blk.0.ffn_down': weights(WIDTH),
    output_norm: norm,
    output: weights(tokens.length, [
      [id(call), MY_TURN, 10],
      [id('Done.'), FINISH, 10],
      [id('<|stop|>'), HAVE_SPOKEN, 1e8],
    ]),
  };
}

const bytesOf = (Kind, values) => Buffer.from(Kind.from(values).buffer);
const u32 = (value) => bytesOf(Uint32Array, [value]);
const u64 = (value) => bytesOf(BigUint64Array, [BigInt(value)]);
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);

/** GGUF's number for each type of value, and its encoding. */
const TYPES = {
  u32: [4, u32],
  i32: [5, (value) => bytesOf(Int32Array, [value])],
  f32: [6, (value) => bytesOf(Float32Array, [value])],
  string: [8, string],
};
const LIST = 9;

function field([key, type, value]) {
  const [code, encode] = TYPES[type];
  const content = Array.isArray(value)
    ? [u32(LIST), u32(code), u64(value.length), ...value.map(encode)]
    : [u32(code), encode(value)];
  return Buffer.concat([string(key), ...content]);
}

/** The bytes of the model's file. */
export function tinyModel(tool, input) {
  const call = `<use>{"name": "${tool}", "arguments": ${JSON.stringify(input)}}</use>`.replaceAll(' ', SPACE);
  const vocabulary = vocabularyWith(call);
  const tokens = vocabulary.map(([text]) => text);
  const sizes = {
    context_length: 131_072,
    block_count: 1,
    embedding_length: WIDTH,
    feed_forward_length: WIDTH,
    'rope.dimension_count': WIDTH,
    'attention.head_count': 1,
    'attention.head_count_kv': 1,
  };
  const fields = [
    ['general.architecture', 'string', 'llama'],
    ...Object.entries(sizes).map(([key, size]) => [`llama.${key}`, 'u32', size]),
    ['llama.attention.layer_norm_rms_epsilon', 'f32', 1e-5],
    ['tokenizer.chat_template', 'string', TEMPLATE],
    ['tokenizer.ggml.model', 'string', 'llama'],
    ['tokenizer.ggml.tokens', 'string', tokens],
    ['tokenizer.ggml.scores', 'f32', tokens.map(() => 0)],
    ['tokenizer.ggml.token_type', 'i32', vocabulary.map(([, type]) => TOKEN_TYPES[type])],
    ['tokenizer.ggml.bos_token_id', 'u32', tokens.indexOf('<|start|>')],
    ['tokenizer.ggml.eos_token_id', 'u32', tokens.indexOf('<|stop|>')],
  ];
  const tensors = Object.entries(tensorsFor(tokens, call));
  const header = [Buffer.from('GGUF'), u32(3), u64(tensors.length), u64(fields.length), ...fields.map(field)];
  let offset = 0;
  for (const [name, { shape, values }] of tensors) {
    header.push(string(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset));
    offset += values.byteLength;
  }
  const head = Buffer.concat(header);
  const padding = Buffer.alloc((32 - (head.length % 32)) % 32);
  return Buffer.concat([head, padding, ...tensors.map(([, { values }]) => Buffer.from(values.buffer))]);
}
