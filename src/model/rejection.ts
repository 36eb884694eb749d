import type { RequestBody } from '../core/request.ts';
import type { FailureDetails, FailureKind } from './failure.ts';

// Most rejections have no error code, so they are told apart by their wording, which differs between endpoints.

const TOO_LONG =
  /(prompt|input) (is )?too long|maximum prompt length|input token count.{0,20} exceeds|exceed_context_size|context[ _](length|size|window|limit)|model token limit/i;
const THINKING_BLOCK =
  /bound to a different conversation|signature|thinking`? blocks?|content\.\d+\.thinking|redacted_thinking/i;
const MEDIA = /\b(images?|pdfs?|documents?|media|multimodal|vision)(\b|_)|unsupported content/i;
const TEXT_ONLY =
  /image input is not supported|(not|that) support (image|vision|multimodal)( input|s?\W*$)|not a multimodal model/i;

/** Reads what an endpoint objects to from the whole body of its error. */
export function readRejection(said: string, body: RequestBody): ({ kind: FailureKind } & FailureDetails) | undefined {
  // Ollama takes an effort for a wish to think.
  const effortWords = body.thinking ? /output_config|effort/i : /output_config|effort|support (thinking|reasoning)/i;
  if (TOO_LONG.test(said)) return { kind: 'too-long', ...readSizes(said) };
  if (/max_(completion_|output_)?tokens/.test(said)) return { kind: 'max-tokens', limit: readOutputLimit(said, body) };
  if (said.includes('cache_control')) return { kind: 'cache-field' };
  if (body.diagnostics && said.includes('diagnostics')) return { kind: 'diagnostics-field' };
  if (THINKING_BLOCK.test(said)) return { kind: 'thinking-block' };
  if (body.output_config && effortWords.test(said)) return { kind: 'effort-field' };
  if (body.thinking && /thinking|adaptive/i.test(said)) return { kind: 'thinking-field' };
  if (body.messages.some(({ role }) => role === 'system') && /system|\brole\b/i.test(said)) {
    return { kind: 'system-role' };
  }
  return MEDIA.test(said) ? readMedia(said) : undefined;
}

function readMedia(said: string): { kind: FailureKind } & FailureDetails {
  const paths = [...said.matchAll(/messages\.(\d+)\.content\.(\d+)(?:(?:\.tool_result)?\.content\.(\d+))?/g)];
  return {
    kind: 'media',
    textOnly: TEXT_ONLY.test(said),
    at: paths.map((path) => path.slice(1).filter(Boolean).map(Number)),
  };
}

function readSizes(said: string): FailureDetails {
  const first = (...patterns: RegExp[]): number | undefined =>
    patterns.map((pattern) => Number(pattern.exec(said)?.[1])).find(Boolean);
  // The wordings of Anthropic, of llama.cpp, of Gemini, and of servers in OpenAI's style.
  return {
    tokens: first(
      /(\d+) tokens >/,
      /"n_prompt_tokens":(\d+)/,
      /(?:requested|resulted in|has|token count|contains)\D{1,8}(\d+)/,
    ),
    limit: first(
      /> (\d+)/,
      /"n_ctx":(\d+)/,
      /(?:context (?:length|size|window)|token limit|tokens allowed|prompt length)\D{1,10}(\d{3,})/i,
    ),
  };
}

/** The largest plausible number in the message that is below what was asked for. */
function readOutputLimit(said: string, { max_tokens: asked }: RequestBody): number | undefined {
  const numbers = [...said.matchAll(/(?<![\w-])\d{4,6}(?![\w-])/g)].map(Number);
  return Math.max(0, ...numbers.filter((number) => number < asked)) || undefined;
}
