import { textsOf, type Word } from './script.ts';

export interface Arguments {
  operands: Word[];
  /** Each flag as `-x` or `--name`, with its values. */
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
  for (let index = 0; index < args.length; index++) {
    const word = args[index] as Word;
    const { text } = word;
    result.hasLateFlag ||= result.operands.length > 0 && text.startsWith('-');
    if (text === '--') {
      result.operands.push(...args.slice(index + 1));
      break;
    }
    if (text.startsWith('--')) {
      const [, name = '', value] = /^--([^=]*)(?:=(.*))?$/s.exec(text) ?? [];
      const takesValue = names.includes(`${name}=`);
      result.known &&= takesValue || (name !== '' && names.includes(name));
      note(`--${name}`, value ?? (takesValue ? args[++index]?.text : ''));
    } else if (!/^-./s.test(text)) {
      result.operands.push(word);
    } else if (!(short.includes('#') && /^-\d+$/.test(text))) {
      for (let position = 1; position < text.length; position++) {
        const letter = text[position] as string;
        const takesValue = short.includes(`${letter}:`);
        result.known &&= /\w/.test(letter) && short.includes(letter);
        note(`-${letter}`, takesValue ? text.slice(position + 1) || args[++index]?.text : '');
        if (takesValue) break;
      }
    }
  }
  return result;
}

export function hasFlag({ flags }: Arguments, names: string): boolean {
  return names.split(' ').some((name) => flags.has(name));
}

/** Whether the operands, joined by spaces, are sure to be what the pattern says. */
export function operandsMatch({ operands, hasLateFlag }: Arguments, pattern: RegExp): boolean {
  return !hasLateFlag && !operands.some(({ glob }) => glob) && pattern.test(textsOf(operands).join(' '));
}
