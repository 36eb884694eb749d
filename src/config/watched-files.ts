import { stampOf } from '../host/files.ts';

/** What was read from the files that make up the configuration: for each, its last content that could be used. */
export class WatchedFiles {
  readonly #known = new Map<string, { stamp: string; parse(): unknown; value: unknown }>();

  /** Parses a file the first time only.  */
  read<Value>(path: string, parse: () => Value): Value {
    if (!this.#known.has(path)) this.#known.set(path, { stamp: stampOf(path), parse, value: parse() });
    return this.#known.get(path)?.value as Value;
  }

  /** Calls `apply` for each file whose content has changed, once `vet` takes it. One that throws keeps what it had. */
  refresh(
    apply: (path: string) => void,
    onBroken: (path: string, error: unknown) => void,
    vet: (path: string, take: () => void) => void,
  ): void {
    for (const [path, file] of this.#known) {
      const stamp = stampOf(path);
      if (stamp === file.stamp) continue;
      file.stamp = stamp;
      const take = (value: unknown): void => {
        const before = file.value;
        try {
          file.value = value;
          apply(path);
        } catch (error) {
          file.value = before;
          onBroken(path, error);
        }
      };
      try {
        const value = file.parse();
        if (JSON.stringify(value) !== JSON.stringify(file.value)) vet(path, () => take(value));
      } catch (error) {
        onBroken(path, error);
      }
    }
  }
}
