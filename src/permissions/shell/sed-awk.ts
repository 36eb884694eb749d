import { hasFlag, readArguments, valuesOf } from './options.ts';
import type { Usage } from './programs.ts';
import { textsOf, type Word } from './script.ts';

// Each takes a script in its own language, which can write files and run commands.

/** Printing, deleting, quitting and substituting: none of sed's commands that read, write or run something. */
function isPlainSed(script: string): boolean {
  const pattern = (end: string): string =>
    String.raw`(?:[^${end}\\\n[]|\\.|\[\^?[^\]^${end}\\\n[][^\]${end}\\\n[]*\])*`;
  const address = String.raw`(?:\d+|\$|/${pattern('/')}/)`;
  const substitutions = ['/', '|', '#'].map(
    (end) => String.raw`s[${end}]${pattern(end)}[${end}](?:[^${end}\\\n]|\\.)*[${end}][gIip\d]*`,
  );
  const command = String.raw`(?:${address}(?:,(?:${address}|\+\d+))?)?!?(?:[pdq=]|${substitutions.join('|')})`;
  return script.length < 2000 && new RegExp(`^${command}(?:; *${command})*;?$`).test(script);
}

export function sed(args: Word[]): Usage {
  const rest = args.filter(({ text }) => text !== '-i' && text !== '--in-place');
  const found = readArguments(rest, 'nErsze:', 'quiet silent regexp-extended expression=');
  const given = valuesOf(found, '-e --expression');
  const scripts = given.length > 0 ? given : textsOf(found.operands.splice(0, 1));
  const inPlace = rest.length < args.length || hasFlag(found, '-i --in-place');
  // BSD sed takes the word after -i as a suffix.
  const known = found.known && scripts.every(isPlainSed) && (!inPlace || process.platform === 'linux');
  return inPlace ? { known, writes: found.operands } : { known, reads: found.operands };
}

/** What lets an awk program run a command, write, or read another file or the environment. */
const AWK_REACHES_OUT = /system|getline|extension|ENVIRON|ARG[CV]|SYMTAB|@|\\\n|print.*[>|]/s;

export function awk(args: Word[]): Usage {
  // Its flags end at the program.
  const start = args[0]?.text === '-F' ? 2 : args[0]?.text.startsWith('-F') ? 1 : 0;
  const [program, ...files] = args.slice(start);
  return { known: !!program && !program.text.startsWith('-') && !AWK_REACHES_OUT.test(program.text), reads: files };
}
