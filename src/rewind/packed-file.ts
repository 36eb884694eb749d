import type { Content, PathState } from './version.ts';

/** The state of a file whose content is in the pack. Most of a snapshot's are, and one string takes a third of the memory. */
export class PackedFile implements Content {
  /** `text` is the stamp, hash, mode, identity, owner and span, with spaces between. */
  constructor(readonly text: string) {}

  /** Any other state is returned as it is. */
  static from(seen: PathState): PathState {
    if (seen.kind !== 'file' || !seen.span || !seen.owner || seen.recent) return seen;
    return new PackedFile([seen.stamp, seen.hash, seen.mode, seen.identity, ...seen.owner, ...seen.span].join(' '));
  }

  get kind(): 'file' {
    return 'file';
  }

  get stamp(): string {
    return this.text.slice(0, this.text.indexOf(' '));
  }

  get hash(): string {
    return this.#field(1);
  }

  get mode(): number {
    return Number(this.#field(2));
  }

  get identity(): string {
    return this.#field(3);
  }

  get owner(): [number, number] {
    return [Number(this.#field(4)), Number(this.#field(5))];
  }

  get span(): [number, number] {
    const last = this.text.lastIndexOf(' ');
    return [Number(this.text.slice(this.text.lastIndexOf(' ', last - 1), last)), Number(this.text.slice(last))];
  }

  toJSON(): PathState {
    const { kind, stamp, hash, mode, identity, owner, span } = this;
    return { kind, stamp, hash, mode, identity, owner, span };
  }

  #field(index: number): string {
    return this.text.split(' ', index + 1)[index] as string;
  }
}
