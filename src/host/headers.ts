type Rows = Iterable<readonly [string, string]>;

/**
 * As much of the web's Headers as the SDK uses; the build hands it this one. The first touch of the global one
 * loads Node's whole fetch, which takes about 17 ms and 7 MB.
 */
export class Headers {
  readonly #values = new Map<string, string>();

  constructor(init: Rows | Record<string, string | string[] | undefined> = []) {
    const rows = Symbol.iterator in init ? (init as Rows) : Object.entries(init);
    for (const [name, value] of rows) if (value !== undefined) this.append(name, String(value));
  }

  get(name: string): string | null {
    return this.#values.get(name.toLowerCase()) ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(name.toLowerCase());
  }

  set(name: string, value: string): void {
    this.#values.set(name.toLowerCase(), value);
  }

  append(name: string, value: string): void {
    const earlier = this.get(name);
    this.set(name, earlier === null ? value : `${earlier}, ${value}`);
  }

  delete(name: string): void {
    this.#values.delete(name.toLowerCase());
  }

  entries(): Rows {
    return this.#values.entries();
  }

  [Symbol.iterator](): Iterator<[string, string]> {
    return this.#values.entries();
  }
}
