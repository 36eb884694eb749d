// The grammars lag behind their languages. Each row rewrites valid code that one rejects into code that it knows.

type Rewrite = [valid: RegExp, known: string | ((text: string) => string)];

/** One pair of brackets, with up to three more inside. */
const nested = (open: string, close: string): string =>
  [1, 2, 3].reduce(
    (inner) => `\\${open}(?:[^\\${open}\\${close}]|${inner})*\\${close}`,
    `\\${open}[^\\${open}\\${close}]*\\${close}`,
  );
const [ROUND, SQUARE] = [nested('(', ')'), nested('[', ']')];
const pattern = (...parts: Parameters<typeof String.raw>): RegExp => new RegExp(String.raw(...parts), 'gm');
const lineEnds = (text: string): string => text.replace(/[^\n]/g, '');

const PYTHON: Rewrite[] = [
  // Type parameters with defaults
  [pattern`(?<=\b(?:class|def|type) \w{1,80})${SQUARE}`, (text) => `[T${lineEnds(text)}]`],
  [/^([ \t]*)lazy (?=import|from)/gm, '$1'],
  [/(?<=(?:[=,:[]|\b(?:return|yield|in)) ?)\*(?=[\w[("'{])/g, ''],
  // The grammar ends a block at a continued line that is indented less.
  [/(?<=[.+*/%&|^<>=-]|\b(?:and|or|not|in|is))([ \t]*\r?\n)(?=[ \t]*\S)/g, `$1${' '.repeat(80)}`],
];

const GO: Rewrite[] = [
  [/\bnew\((?!\s*(?:\[\]|\*|map\b|chan\b|func\b)[^{(]*\))/g, 'New('],
  [pattern`(?<=^func ${ROUND} \w{1,80})${SQUARE}`, lineEnds],
];

const RUST: Rewrite[] = [
  [/\bsafe (?=fn|static)|\bunsafe (?=static)/g, ''],
  [/\bfor<[^<>]*> *(?=(?:async |move )*\|)/g, ''],
  [pattern`(?<!")#${SQUARE}`, lineEnds],
  [/(?<=[{,] ?)\.\.(?=\s*\}\s*=[^=>])/g, ''],
  [/(?<=[<,] ?)-(?=\d+[>,])/g, ''],
  [/((?:where|,)\s+)\(\)(?=:)/g, '$1T'],
  [/(\bstruct \w+(?:<[^;{(]*>)?)(\s+where\b[^;{]*);/g, '$1$2 {}'],
  [/\b(?:try|str|bool|char|[iuf]\d+)!(?=[([{])/g, 'm!'],
  // A macro may take any token.
  [/~|\$(?![\w(])/g, '+'],
];

const JAVA: Rewrite[] = [
  [/\bimport module /g, 'import '],
  // Patterns: with a qualified record, final, or several in one case
  [
    pattern`(?<=\bcase )(?:final\s+)?[\w.]+(?:<[^;:()]*>)?(?:\s*${ROUND}|(?:\[\])*\s+(?!when\b)\w+)(?:,\s*[\w.]+(?:<[^;:()]*>)?(?:${ROUND}|\s+_))*`,
    (text) => `T t${lineEnds(text)}`,
  ],
  [pattern`(?<=\binstanceof )[\w.]+(?:<[^;:()]*>)?\s*${ROUND}`, (text) => `T t${lineEnds(text)}`],
  // Statements may come before these.
  [/\b(?:super|this)(?=\()/g, 'f'],
  [/@[\w.]+\s*(?=\.\.\.)|(?<=\w\.)@\w+ /g, ''],
];

const RUBY: Rewrite[] = [
  [/^=begin\b[^]*?^=end\b.*/gm, lineEnds],
  // An endless method may call without parentheses.
  [pattern`\bdef [\w.]+[?!]?(?:${ROUND} ?| )=(?= )`, (text) => `${lineEnds(text)}_ =`],
  [/(?<=\b(?:in|when) )\?\S(?=\s)/g, '1'],
  [/^([ \t]*)(?:&&|\|\||and\b|or\b)/gm, '$1.f;'],
];

const PHP: Rewrite[] = [
  [/\b(?:(?:public|protected|private) )?(public|protected|private)\(set\)/g, '$1'],
  // In a string, a property may have a keyword's name.
  [/(\$\w+->)\w+/g, '$1p'],
  [/([(,]\s*)final (?=[\w?])/g, '$1'],
  [/\b(?:clone|exit|die)(?=\()/g, 'f'],
  [/\(void\)/g, '(int)'],
  [pattern`#${SQUARE}(?=\s*const\b)`, lineEnds],
];

const REWRITES = new Map(
  Object.entries({ py: PYTHON, pyi: PYTHON, go: GO, rs: RUST, java: JAVA, rb: RUBY, rake: RUBY, php: PHP }),
);

/** Every line keeps its number. */
export function inKnownSyntax(extension: string, text: string): string {
  const rewrites = REWRITES.get(extension) ?? [];
  return rewrites.reduce((now, [valid, known]) => now.replace(valid, known as string), text);
}
