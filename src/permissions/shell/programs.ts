import { basename } from 'node:path';
import { matchesWildcards } from '../patterns.ts';
import { hasSecretName } from '../secret-files.ts';
import { isHarmlessSetting } from './allow.ts';
import { copierUsage } from './copiers.ts';
import { type GitCall, gitCallIn, gitUsage } from './git.ts';
import { type Arguments, hasFlag, operandsMatch, readArguments, valuesOf } from './options.ts';
import { FILE_TEST, literal, type Part, programOf, textsOf, type Word } from './script.ts';
import { awk, sed } from './sed-awk.ts';

/** What a program does with the files that its arguments name. */
export interface Usage {
  /** True when that is all it does. */
  known: boolean;
  reads?: Word[];
  writes?: Word[];
  /** It goes on into the folders among them, to every entry that passes. `inside` is its path from such a folder. */
  descends?: (name: string, isFolder: boolean, inside: string) => boolean;
  /** What makes it pass over the files with this name. */
  wayRound?: (name: string) => string;
  /** Of a file it shows only what a listing of the file's folder does. */
  onlyLists?: boolean;
  /** A folder or file that gets the entries with these names. */
  destination?: { target: Word; names: string[] };
  /** It prints nothing from a file that holds none of these lower-case texts. */
  printsOnly?: string[];
  git?: GitCall;
}

type Reader = (args: Word[]) => Usage | undefined;

const HERE = literal('.');
const EVERY_FILE = (): boolean => true;

function reader(
  short: string,
  long = '',
  usage: (found: Arguments) => Partial<Usage> = () => ({}),
): (args: Word[]) => Usage {
  return (args): Usage => {
    const found = readArguments(args, short, long);
    const { known = true, ...rest } = usage(found);
    return { reads: found.operands, ...rest, known: known && found.known };
  };
}

const orHere = (words: Word[]): Word[] => (words.length > 0 ? words : [HERE]);
const lister = ({ operands }: Arguments): Partial<Usage> => ({ reads: orHere(operands) });
const noFiles = (): Partial<Usage> => ({ reads: [] });
const bare = ({ operands }: Arguments): Partial<Usage> => ({ known: operands.length === 0 });
/** A second operand is where it writes. */
const readsOne = (found: Arguments): Partial<Usage> => ({
  known: found.operands.length < 2 && operandsMatch(found, /^/),
});
const writer = ({ operands }: Arguments): Partial<Usage> => ({ reads: [], writes: operands });

function searched(found: Arguments): Word[] {
  const patternFiles = valuesOf(found, '-f --file').map(literal);
  const files = found.operands.slice(hasFlag(found, '-e --regexp -f --file --files') ? 0 : 1);
  return [...patternFiles, ...files];
}

/** Each match of a regular expression holds the plain start of one of its alternatives. */
function cluesOf(found: Arguments): string[] | undefined {
  const listsNames = hasFlag(found, '-l -c -q --files-with-matches --files-without-match --count --quiet --files');
  if (listsNames && !hasFlag(found, '--json --vimgrep')) return [];
  const [first] = found.operands;
  const given = valuesOf(found, '-e --regexp');
  const patterns = given.length > 0 ? given : [first?.text ?? ''];
  if (hasFlag(found, '-v --invert-match') || first?.glob || patterns.some((text) => /\$[^|\\]|`/.test(text)))
    return undefined;
  const plainStart = hasFlag(found, '-F --fixed-strings') ? /^([\w -]*)/ : /^(?:\^|\\b)?([\w -]*)(?!\\?[*?{])/;
  return patterns.flatMap((text) => text.split(/[|\n]/)).map((text) => plainStart.exec(text)?.[1]?.toLowerCase() ?? '');
}

const grep = reader(
  '#EFGPiyvwxcLloqsbHhnTZzaIUre:m:A:B:C:',
  `extended-regexp fixed-strings perl-regexp ignore-case invert-match word-regexp line-regexp count color colour
  files-with-matches files-without-match only-matching quiet silent no-messages with-filename no-filename line-number
  null text recursive line-buffered regexp= max-count= include= exclude= exclude-dir= binary-files= after-context=
  before-context= context`,
  (found) => {
    const isRecursive = hasFlag(found, '-r -R -d --recursive --dereference-recursive --directories');
    if (!isRecursive) return { reads: searched(found), printsOnly: cluesOf(found) };
    const wanted = found.flags.get('--include');
    const mayWant = (name: string): boolean =>
      wanted?.some((glob) => /[?[\\$`{]/.test(glob) || matchesWildcards(glob, name)) ?? false;
    const skipped = valuesOf(found, '--exclude-dir');
    const excluded = valuesOf(found, '--exclude');
    // Which of the two flags decides depends on their order.
    const takesOthers = !wanted || excluded.length > 0;
    return {
      reads: orHere(searched(found)),
      printsOnly: cluesOf(found),
      descends: (name, isFolder) =>
        isFolder
          ? !skipped.includes(name)
          : mayWant(name) || (takesOthers && !excluded.some((glob) => matchesWildcards(glob, name))),
      wayRound: (name) => `--exclude=${name} or the Grep tool`,
    };
  },
);

const SOURCE_GLOB = /^\*\.([jt]sx?|py|go|rs|rust|java|rb|ruby|c|cpp|h|md|css|html)$/;

const ripgrep = reader(
  'iSsFvwxclnNoqHIUPuap0e:g:t:T:m:A:B:C:M:d:r:',
  `files files-with-matches files-without-match count count-matches hidden no-ignore no-ignore-vcs ignore-case smart-case
  case-sensitive fixed-strings invert-match word-regexp line-number no-line-number only-matching no-heading heading
  with-filename no-filename multiline multiline-dotall pcre2 json stats trim vimgrep column no-messages quiet regexp=
  glob= iglob= type= type-not= max-count= max-depth= max-columns= after-context= before-context= context= color= sort=
  replace=`,
  (found) => {
    const seesHidden = hasFlag(found, '--hidden -. -u --unrestricted -g --glob --iglob -t --type');
    const globs = valuesOf(found, '-g --glob');
    const types = valuesOf(found, '-t --type');
    const chosen = [...globs, ...types.map((type) => `*.${type}`)];
    const onlyCode = chosen.length > 0 && chosen.every((glob) => SOURCE_GLOB.test(glob)) && !hasFlag(found, '--iglob');
    return {
      reads: orHere(searched(found)),
      printsOnly: cluesOf(found),
      descends: (name, isFolder) =>
        (seesHidden || !name.startsWith('.')) && (isFolder || !onlyCode || !hasSecretName(name)),
      wayRound: () => 'the Grep tool',
    };
  },
);

const FIND_SWITCH = /^([()!]|-(a|and|o|or|not|print0?|prune|quit|empty|depth|xdev|ls|true|false|readable|executable))$/;
export const FIND_TEST =
  /^-(i?(name|path|regex|wholename)|regextype|type|(max|min)depth|size|[acm](time|min)|perm|user|printf)$/;

function find(args: Word[]): Usage {
  const firstTest = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const tests = firstTest < 0 ? [] : textsOf(args.slice(firstTest));
  let known = true;
  for (let index = 0; index < tests.length; index++) {
    if (FIND_TEST.test(tests[index] as string)) index++;
    else known &&= FIND_SWITCH.test(tests[index] as string);
  }
  return { known, reads: orHere(args.slice(0, args.length - tests.length)) };
}

function transfer(moves: boolean): (found: Arguments) => Partial<Usage> {
  return ({ operands }) => {
    const sources = operands.slice(0, -1);
    const names = sources.map(({ text }) => basename(text));
    return {
      // `folder/.` and, on BSD, `folder/` pour out entries that are not named here.
      known: sources.length > 0 && !sources.some(({ text, glob }) => glob || (!moves && /(^|\/)\.{0,2}$/.test(text))),
      reads: sources,
      writes: moves ? sources : [],
      descends: EVERY_FILE,
      destination: { target: operands.at(-1) ?? HERE, names },
    };
  };
}

const ends = reader('#qvzn:c:', 'quiet verbose lines= bytes=');
const tree = reader('adfFhipsCL:I:P:', 'dirsfirst noreport gitignore prune', lister);
const checksum = reader('bt', 'tag');
const echo: Reader = (args) => ({ known: true, reads: args.filter(({ glob }) => glob) });
const version = (args: Word[]): Usage | undefined =>
  textsOf(args).join(' ') === '--version' ? { known: true } : undefined;

function test(args: Word[]): Usage {
  const [flag, file, ...more] = args.slice(args[0]?.text === '!' ? 1 : 0);
  return {
    known: !!file && more.length === 0 && FILE_TEST.test(flag?.text ?? ''),
    reads: file && [file],
    onlyLists: true,
  };
}

/** Only flags that are listed pass, since programs gain flags and accept abbreviations. */
const PROGRAMS = new Map(
  Object.entries<Reader>({
    cat: reader('AbeEnstTuv', 'number show-all squeeze-blank'),
    tac: reader(''),
    head: ends,
    tail: ends,
    nl: reader('b:n:s:v:w:'),
    wc: reader('clmwL', 'bytes chars lines words'),
    cut: reader('sb:c:d:f:', 'complement delimiter= fields= characters='),
    sort: reader('bdfghiMnrRsuVzk:t:', 'reverse unique numeric-sort human-numeric-sort version-sort key='),
    uniq: reader('cdiuf:s:', 'count', readsOne),
    comm: reader('123'),
    cmp: reader('bls'),
    diff: reader('abBciNqsuwyU:', 'brief unified color side-by-side ignore-all-space', () => ({
      descends: EVERY_FILE,
    })),
    column: reader('ts:'),
    paste: reader('sd:'),
    strings: reader('an:', '', ({ operands }) => ({
      known: !operands.some(({ text, glob }) => glob || text[0] === '@'),
    })),
    hexdump: reader('Ccn:s:'),
    xxd: reader('', '', readsOne),
    od: reader('bcdxA:t:N:j:'),
    file: reader('bi', 'brief mime mime-type'),
    stat: reader('Lc:', 'format=', () => ({ onlyLists: true })),
    md5sum: checksum,
    sha1sum: checksum,
    sha256sum: checksum,
    shasum: reader('a:'),
    realpath: reader('ems'),
    readlink: reader('efmn'),
    jq: reader('cejnrsSCMR', 'raw-output compact-output slurp sort-keys tab', ({ operands }) => ({
      known: !/(?<![.\w])(env|import|include)\b|\bENV\b/.test(operands[0]?.text ?? ''),
      reads: operands.slice(1),
    })),
    ls: reader(
      '1aAcCdFgGhilmnopqrRsStuUvxX',
      'all almost-all color human-readable group-directories-first sort=',
      (found) => ({ ...lister(found), onlyLists: true }),
    ),
    // tree reads on after a flag that takes a value, so `-Lo` holds an -o.
    tree: (args) => ({ ...tree(args), ...(args.some(({ text }) => /^-\w*[LIP]\D/.test(text)) && { known: false }) }),
    du: reader('achkmsxd:', 'summarize human-readable apparent-size max-depth= exclude=', lister),
    df: reader('hikT'),
    cd: reader('', '', ({ operands }) => ({ reads: operands.length > 0 ? operands : [literal('~')] })),
    grep,
    egrep: grep,
    fgrep: grep,
    rg: ripgrep,
    find,
    sed,
    awk,
    git: (args) => version(args) ?? gitUsage(args),
    test,
    '[': (args) => test(args.slice(0, -1)),
    echo,
    ':': echo,
    // -v and %n assign to a variable.
    printf: (args) => ({ known: /^(?!-)([^%]|%[-\d.]*[sdfx%])*$/.test(args[0]?.text ?? '') }),
    tr: reader('cdsC', '', noFiles),
    basename: reader('as:', '', noFiles),
    dirname: reader('', '', noFiles),
    command: (args) => ({ known: args[0]?.text === '-v' }),
    which: reader('a', '', noFiles),
    type: reader('aptP', '', noFiles),
    seq: reader('ws:', '', noFiles),
    sleep: reader('', '', noFiles),
    date: reader('uR', '', ({ operands }) => ({ known: operands.every(({ text }) => text[0] === '+'), reads: [] })),
    set: (args) => ({ known: /^-(?:[eu]+|[eu]*o pipefail)$/.test(textsOf(args).join(' ')) }),
    export: (args) => ({ known: args.length > 0 && textsOf(args).every(isHarmlessSetting) }),
    exit: reader('', '', noFiles),
    wait: reader('', '', bare),
    id: reader('gnu', '', bare),
    hostname: reader('', '', bare),
    // Not npm, yarn, cargo or go, where a project's files steer even that.
    node: (args) => (textsOf(args).join(' ') === '-v' ? { known: true } : version(args)),
    python: version,
    python3: version,
    pwd: reader('LP', '', bare),
    uname: reader('amnrsv', '', bare),
    whoami: reader('', '', bare),
    nproc: reader('', '', bare),
    true: reader('', '', bare),
    false: reader('', '', bare),

    mkdir: reader('pv', 'parents', writer),
    touch: reader('acm', '', writer),
    tee: reader('a', 'append', writer),
    rmdir: reader('v', '', writer),
    rm: reader('dfrRv', 'force recursive', (found) => ({ ...writer(found), descends: EVERY_FILE })),
    cp: reader('afnprRv', 'recursive', transfer(false)),
    mv: reader('fnv', 'force', transfer(true)),
  }),
);

/** Undefined for a program or subcommand that is not known. */
export function usageOf(program: string, args: Word[]): Usage | undefined {
  return PROGRAMS.get(program)?.(args);
}

/** By the program's last name, so `./cat` counts as `cat`. That suits a restriction, and never an approval. */
export function likelyUsage(words: Word[]): Usage | undefined {
  const [program, args] = [programOf(words), words.slice(1)];
  return usageOf(program, args) ?? copierUsage(program, args);
}

const SHOWS_NO_CONTENT =
  /^(ls|tree|du|df|stat|file|wc|test|\[|realpath|readlink|basename|dirname|cd|echo|:|\w+sum|rm|touch|tee|chmod|chown|ssh|ssh-add)$/;

/** Whether it could print what a file among its arguments holds. */
export function showsContent(part: Part): boolean {
  const git = gitCallIn(part);
  if (git)
    return (
      git.shows || [git.subcommand, ...textsOf(git.found.operands)].some((name) => /^(blame|annotate)$/.test(name))
    );
  const program = programOf(part.words);
  return !SHOWS_NO_CONTENT.test(program) && !(program === 'find' && likelyUsage(part.words)?.known);
}
