import { stampOf } from '../host/files.ts';

/** What was read from the files that make up the configuration: for each, its last content that could be used. */
export class WatchedFiles {
  readonly #known = new Map<string, { stamp: string; parse(): unknown; value: unknown }>();

  /** Parses a file the first time only.  */
  read<Value>(path: string, parse: () => Value): Value {
    if (!this.#known.has(path)) this.#known.set(path, { stamp: stampOf(path), parse, value: parse() });
    return this.#known.get(path)?.value as Value;
  }

  /** Calls `apply` for each file whose content has changed. A file for which either throws keeps what it had. */
  refresh(apply: (path: string) => void, onBroken: (path: string, error: unknown) => void): void {
    for (const [path, file] of this.#known) {
      const stamp = stampOf(path);
      if (stamp === file.stamp) continue;
      const before = file.value;
      file.stamp = stamp;
      try {
        file.value = file.parse();
        if (JSON.stringify(file.value) !== JSON.stringify(before)) apply(path);
      } catch (error) {
        file.value = before;
        onBroken(path, error);
      }
    }
  }
}
