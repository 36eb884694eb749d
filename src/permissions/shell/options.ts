import { textsOf, type Word } from './script.ts';

export interface Arguments {
  operands: Word[];
  /** Those of them that follow `--`, where there is one. */
  afterDashes?: Word[];
  /** Each flag as `-x`, `-20` or `--name`, with its values. */
  flags: Map<string, string[]>;
  /** False when a flag is not among the known ones. */
  known: boolean;
  /** A flag follows an operand, where some programs take it for another operand. */
  hasLateFlag: boolean;
}

/**
 * Sorts arguments as getopt does. `short` lists letters and `long` names; `:` or `=` after one says that it takes
 * a value, and `#` in `short` admits a count such as `-20`.
 */
export function readArguments(args: readonly Word[], short: string, long = ''): Arguments {
  const names = long.split(/\s+/);
  const result: Arguments = { operands: [], flags: new Map(), known: true, hasLateFlag: false };
  const note = (flag: string, value = ''): void => {
    if (!result.flags.get(flag)?.push(value)) result.flags.set(flag, [value]);
  };
  let index = 0;
  const nextText = (): string | undefined => args[index++]?.text;

  function readLong(text: string): void {
    const [, name = '', value] = /^--([^=]*)(?:=(.*))?$/s.exec(text) ?? [];
    const takesValue = names.includes(`${name}=`);
    result.known &&= takesValue || (name !== '' && names.includes(name));
    note(`--${name}`, value ?? (takesValue ? nextText() : ''));
  }

  function readShort(text: string): void {
    for (let position = 1; position < text.length; position++) {
      const letter = text[position] as string;
      result.known &&= /\w/.test(letter) && short.includes(letter);
      if (short.includes(`${letter}:`)) return note(`-${letter}`, text.slice(position + 1) || nextText());
      note(`-${letter}`);
    }
  }

  for (let word = args[index++]; word; word = args[index++]) {
    const { text } = word;
    result.hasLateFlag ||= result.operands.length > 0 && text.startsWith('-');
    if (text === '--') {
      const afterDashes = args.slice(index);
      return { ...result, operands: [...result.operands, ...afterDashes], afterDashes };
    }
    if (text.startsWith('--')) readLong(text);
    else if (!/^-./s.test(text)) result.operands.push(word);
    else if (short.includes('#') && /^-\d+$/.test(text)) note(text);
    else readShort(text);
  }
  return result;
}

export function hasFlag({ flags }: Arguments, names: string): boolean {
  return names.split(/\s+/).some((name) => flags.has(name));
}

export function valuesOf({ flags }: Arguments, names: string): string[] {
  return names.split(' ').flatMap((name) => flags.get(name) ?? []);
}

/** Whether the operands, joined by spaces, are sure to be what the pattern says. */
export function operandsMatch({ operands, hasLateFlag }: Arguments, pattern: RegExp): boolean {
  return !hasLateFlag && !operands.some(({ glob }) => glob) && pattern.test(textsOf(operands).join(' '));
}
