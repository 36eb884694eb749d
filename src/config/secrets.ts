import { isObject, type JsonObject } from '../core/blocks.ts';

const SECRET_NAME = /key|token|secret|passw|credential|auth|cookie|headers$/i;

/** Enough to tell two long secrets apart, and no more. */
export function mask(secret: string): string {
  return secret.length >= 24 ? `****${secret.slice(-4)}` : '****';
}

/** Hides passwords in URLs and values after a name such as `token=`, but never a character that a shell acts on. */
export function maskInText(text: string): string {
  return text
    .replace(/(?<=:\/\/)[\w.~%:+=!*-]{1,500}@/g, '****@')
    .replace(/(?<=Bearer )[\w.~+/=-]+/gi, '****')
    .replace(
      /(?<=(?:key|token|secret|password)=|--[\w-]{0,30}(?:key|token|secret|password)(?: |","))[\w.~+/=-]+/gi,
      '****',
    );
}

/** One line about a value, for the person who has to judge it: only what is named like a secret is hidden. */
export function describeValue(name: string, value: unknown): string {
  const hide = (key: string, inner: unknown): unknown => {
    if (key === 'headers' && isObject(inner)) return Object.keys(inner);
    return typeof inner === 'string' && !/^apiKey(Helper|Env)$/.test(key) && SECRET_NAME.test(key)
      ? mask(inner)
      : inner;
  };
  const shown = hide(name, value);
  return maskInText(typeof shown === 'string' ? shown : JSON.stringify(shown, hide));
}

/** A hook or an MCP server as its command line or URL, then whatever else it sets. */
export function describeProgram({ type, command, args, url, ...rest }: JsonObject): string {
  const words = [args ?? []]
    .flat()
    .map((word) => (typeof word === 'string' && /^\S+$/.test(word) ? word : JSON.stringify(word)));
  const kind = type === 'command' || type === 'stdio' ? undefined : type;
  const parts = [kind, command, ...words, url, Object.keys(rest).length > 0 ? rest : undefined];
  return maskInText(parts.flatMap((part) => (part === undefined ? [] : describeValue('', part))).join(' '));
}
