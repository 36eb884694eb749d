import type { App, CommandInfo } from '../../app/handle.ts';

interface Suggestion {
  /** Replaces the word at the caret. */
  text: string;
  label: string;
  description?: string;
}

export interface Suggestions {
  kind: 'command' | 'path';
  /** Where the word starts. */
  start: number;
  items: Suggestion[];
}

const MAX_PATHS = 30;

/** Suggests commands after a leading `/`, and files after an `@`. */
export class Completer {
  #commands: CommandInfo[] = [];

  constructor(readonly app: App) {}

  /** `before` is the draft up to the caret. */
  async suggest(before: string): Promise<Suggestions | undefined> {
    if (/^\/[^\s/]*$/.test(before)) return { kind: 'command', start: 0, items: this.#command(before.slice(1)) };
    const [word, quoted, bare] = /(?<=^|\s)@(?:"([^"\n]*)|([^\s"]*))$/.exec(before.slice(-500)) ?? [];
    if (!word) return undefined;
    return { kind: 'path', start: before.length - word.length, items: await this.#path(quoted ?? bare ?? '') };
  }

  /** What a command takes, once its name and a space have been typed. */
  argumentHint(draft: string): string | undefined {
    return draft.startsWith('/') ? this.#commands.find(({ name }) => draft === `/${name} `)?.argumentHint : undefined;
  }

  #command(typed: string): Suggestion[] {
    // Of two commands with one name, only the first can be run.
    const names = new Set<string>();
    this.#commands = this.app.commands().filter(({ name }) => !names.has(name) && names.add(name));
    const wanted = typed.toLowerCase();
    const tests = [
      (name: string): boolean => name === wanted,
      (name: string): boolean => name.startsWith(wanted),
      (name: string): boolean => name.includes(wanted),
    ];
    const matches = tests.flatMap((test) =>
      this.#commands.filter(({ name, aliases = [] }) => [name.toLowerCase(), ...aliases].some(test)),
    );
    return [...new Set(matches)].map(({ name, description }) => ({
      text: `/${name} `,
      label: `/${name}`,
      description,
    }));
  }

  async #path(typed: string): Promise<Suggestion[]> {
    return (await this.app.completePath(typed, MAX_PATHS)).map((path) => {
      const quote = /\s/.test(path) ? '"' : '';
      // A folder stays open, so that completion goes on inside it.
      return { text: `@${quote}${path}${path.endsWith('/') ? '' : `${quote} `}`, label: path };
    });
  }
}
