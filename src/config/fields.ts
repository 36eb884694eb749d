import { isObject, type JsonObject } from '../core/blocks.ts';
import { splitList } from '../core/lists.ts';

/** `allowed-tools`, `allowed_tools` and `allowedTools` are one key. */
export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}

/** Reads fields in whichever way they were spelled. Keys are given as `plainKey` makes them. */
export class Fields {
  readonly #values: Map<string, unknown>;

  constructor(fields: JsonObject) {
    this.#values = new Map(Object.entries(fields).map(([key, value]) => [plainKey(key), value]));
  }

  /** With `stronger` over these. */
  with(stronger: JsonObject): Fields {
    return new Fields({ ...Object.fromEntries(this.#values), ...stronger });
  }

  get(key: string): unknown {
    return this.#values.get(key);
  }

  text(key: string): string | undefined {
    const value = this.#values.get(key);
    // YAML reads the hint [file] as a list.
    return (Array.isArray(value) ? `[${value.map(scalar).join(', ')}]` : scalar(value).trim()) || undefined;
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    return text === undefined ? undefined : !/^(false|no|off|0)$/i.test(text);
  }

  list(key: string): string[] | undefined {
    const value = this.#values.get(key);
    if (value === undefined) return undefined;
    const items = isObject(value)
      ? Object.keys(value).filter((name) => scalar(value[name]) === 'true')
      : [value].flat();
    return items
      .flatMap((item) => splitList(scalar(item).replace(/[，、]/g, ',')))
      .map((item) => item.replace(/^[-["']+|["'\]]+$/g, ''))
      .filter(Boolean);
  }
}

function scalar(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean' ? String(value) : '';
}
