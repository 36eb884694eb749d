import { resolve } from 'node:path';
import {
  type AndOr,
  type Assignment,
  type Command,
  type For,
  forEachChild,
  parse,
  type Redirection,
  type Word as SourceWord,
  type SyntaxNode,
  type WordPart,
} from 'unbash';
import { followLinks } from '../paths.ts';
import { endsElsewhere } from './old-bash.ts';
import { FILE_TEST, literal, type Part, pathOf, type Script, type Word } from './script.ts';

const MAX_FOLDERS = 16;
const MAX_LOOP_PARTS = 500;
const EVALUATES = 'the shell evaluates text in it as it runs';
/** `$?` and upper-case variables, whose values a read-only command cannot choose. */
const SET_OUTSIDE = /^\$(\?|\{?[A-Z]+\}?)$/;
const SHELLS_DISAGREE = 'shells disagree on where a $(…) ends whose here-document holds a lone quote or parenthesis';
const CHANGES_FOLDER = /^(cd|pushd|popd)$/;
const SINKS = /^\/dev\/(null|stdout|stderr)$/;
const SIMPLE_BRACES = /^([\w./~*=-]*)\{([\w./-]*(?:,[\w./-]*)+)\}([\w./-]*)$/;

/** Lists every simple command, wherever it is nested, with the folders that `cd` may have led it to. */
export function parseScript(source: string, startCwds: string[], home: string): Script {
  const script: Script = { parts: [] };
  let cwds = startCwds;
  let loops = 0;
  let mayRunElsewhere = false;
  const doubt = (why: string): void => {
    script.doubt ??= why;
  };

  function visit(node: SyntaxNode): void {
    if (node.type === 'AndOr') return visitChain(node);
    if (node.type === 'Command') return void visitCommand(node);
    if (node.type === 'For') return visitFor(node);
    if (node.type === 'While') return visitLoop(node);
    note(node);
    forEachChild(node, visit);
  }

  /** What a node does besides what its children do. */
  function note(node: SyntaxNode): void {
    switch (node.type) {
      case 'Script':
        if (node.errors?.[0]) script.hidden ??= `it cannot be parsed (${node.errors[0].message})`;
        break;
      case 'Redirected':
        script.parts.push(partOf([], node.redirects));
        break;
      case 'Case': {
        const patterns = node.items.flatMap(({ pattern }) => pattern).filter(({ text }) => text.includes('$'));
        judgeAs([':'], [node.word, ...patterns]);
        break;
      }
      case 'TestCommand': {
        const test = node.expression;
        if (test.type === 'TestUnary' && FILE_TEST.test(test.operator))
          judgeAs(['test', test.operator], [test.operand]);
        else doubt(EVALUATES);
        break;
      }
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        script.hidden ??= flawOfSubstitution(source, node);
        break;
      default:
        if (evaluatesText(node)) doubt(EVALUATES);
    }
  }

  /** Lists a piece of syntax as the command that does the same. `:` only has its arguments expanded. */
  function judgeAs(command: string[], args: readonly SourceWord[]): void {
    const part = partOf(args, []);
    script.parts.push({ ...part, words: [...command.map(literal), ...part.words] });
  }

  function visitLoop(node: SyntaxNode): void {
    loops++;
    forEachChild(node, visit);
    loops--;
  }

  /** Where the list is known, the body is listed once for each item. */
  function visitFor(node: For): void {
    const { parts } = script;
    const name = node.name.value;
    judgeAs([':'], node.wordlist ?? []);
    parts.push({ ...partOf([], []), assignments: [{ name, value: literal('') }] });
    const start = parts.length;
    visitLoop(node);
    const body = parts.slice(start);
    const items = (node.wordlist ?? []).flatMap(expandBraces);
    // A `cd` that came from the list would not have been followed.
    if (items.length === 0 || items.some(({ dynamic, text }) => dynamic || CHANGES_FOLDER.test(text))) return;
    if (body.some((part) => maySet(part, name)) || start + items.length * body.length > MAX_LOOP_PARTS) return;
    parts.splice(start, body.length, ...items.flatMap((item) => body.map((part) => withItem(part, name, item))));
  }

  /** After `cd x &&`, the rest of the chain runs in x and nowhere else. */
  function visitChain({ commands, operators }: AndOr): void {
    const reached = new Set(cwds);
    let isCertain = true;
    for (const [index, command] of commands.entries()) {
      if (operators[index - 1] === '||') [isCertain, cwds] = [false, [...reached]];
      const targets = command.type === 'Command' ? visitCommand(command) : visit(command);
      for (const cwd of cwds) reached.add(cwd);
      if (targets && isCertain) cwds = targets;
    }
    cwds = [...reached];
  }

  /** For a `cd`, returns where it leads. */
  function visitCommand(node: Command): string[] | undefined {
    forEachChild(node, visit);
    const part = partOf(node.name ? [node.name, ...node.args] : [], node.redirects);
    for (const item of node.prefix) {
      if (item.type !== 'Assignment') continue;
      part.assignments.push({ name: item.name, value: wordOf(item.value.type === 'Word' ? item.value : item) });
    }
    script.parts.push(part);
    const start = part.words.findIndex(({ text }) => text !== 'command' && text !== 'builtin');
    const [program, ...args] = part.words.slice(start);
    if (!program || !CHANGES_FOLDER.test(program.text)) return undefined;
    const target = args.at(-1) ?? literal('~');
    const paths = cwds.map((cwd) => pathOf(target, cwd, home));
    // `cd` takes `..` by the letter where it can, and through links otherwise.
    const targets = [...new Set(paths.flatMap((path) => [resolve(path), followLinks(path)]))];
    const isKnown = program.text === 'cd' && !target.dynamic && !target.glob && target.text !== '-' && loops === 0;
    mayRunElsewhere ||= !isKnown || cwds.length + targets.length > MAX_FOLDERS;
    if (mayRunElsewhere) doubt('it changes to a folder that is not known');
    cwds = [...new Set([...cwds, ...targets])].slice(0, MAX_FOLDERS);
    return targets.slice(0, MAX_FOLDERS);
  }

  function partOf(words: readonly (SourceWord | Assignment)[], redirections: readonly Redirection[]): Part {
    const part: Part = { assignments: [], words: words.flatMap(expandBraces), redirects: [], cwds, mayRunElsewhere };
    for (const redirection of redirections) {
      if (redirection.type === 'HereDoc') {
        const { text, parts = [] } = redirection.body;
        part.input = { ...literal(text), dynamic: !parts.every(isFixed) };
      } else if (redirection.target) {
        const { operator, descriptor } = redirection;
        const target = wordOf(redirection.target);
        // A file opened as an output stream can be opened again for writing, through /dev/stdout.
        const reads = operator === '<' && !descriptor;
        const isStream = operator === '>&' ? /^[12-]$/.test(target.raw) : !reads && SINKS.test(target.text);
        if (operator === '<<<') part.input = target;
        else if (!isStream) part.redirects.push({ access: reads ? 'read' : 'write', target });
      }
    }
    return part;
  }

  if (/[^\P{Cc}\n\t]/u.test(source)) doubt('it holds control characters');
  try {
    visit(parse(source));
  } catch {
    script.hidden ??= 'it is nested too deeply to check';
  }
  return script;
}

function flawOfSubstitution(source: string, { script, text }: { script?: unknown; text: string }): string | undefined {
  if (!script) return 'a substitution in it cannot be parsed';
  return endsElsewhere(source, text) ? SHELLS_DISAGREE : undefined;
}

/** By an assignment, or by naming it to `read` or its like. */
function maySet({ assignments, words }: Part, name: string): boolean {
  return assignments.some((one) => one.name === name) || words.some(({ text }) => /^\w*/.exec(text)?.[0] === name);
}

/** Puts a loop's item in place of its variable. Without quotes, the shell would split any but a plain name. */
function withItem(part: Part, name: string, item: Word): Part {
  const bare = [`$${name}`, `\${${name}}`];
  const spellings = [...bare.map((form) => `"${form}"`), ...(/^[\w./-]+$/.test(item.text) ? bare : [])];
  return { ...part, words: part.words.map((word) => (spellings.includes(word.raw) ? item : word)) };
}

/** Arithmetic, subscripts and indirection run commands that a variable's value spells. The rest redefine the shell. */
function evaluatesText(node: SyntaxNode): boolean {
  switch (node.type) {
    case 'ArithmeticExpansion':
      return !/^\$\(\([\d\s()*/%+-]*\)\)$/.test(node.text);
    case 'ParameterExpansion':
      return !/^\$\{#?\w+((:?[-+?]|[#%/^,]).*)?\}$/s.test(node.text);
    case 'Assignment':
      return node.index !== undefined || node.value.type === 'ArrayValue';
    case 'ArithmeticCommand':
    case 'ArithmeticFor':
    case 'Function':
    case 'Coproc':
    case 'Select':
    case 'FileDescriptorVariable':
      return true;
    default:
      return false;
  }
}

function expandBraces(source: SourceWord | Assignment): Word[] {
  const [, before, choices, after] = (source.text.length < 1000 && SIMPLE_BRACES.exec(source.text)) || [];
  const texts = choices?.split(',').map((choice) => before + choice + after);
  if (!texts) return [wordOf(source)];
  return texts
    .filter(Boolean)
    .map((text) => ({ ...literal(text), dynamic: /^~[^/]/.test(text), glob: text.includes('*') }));
}

function wordOf(source: SourceWord | Assignment): Word {
  const raw = source.text;
  if (source.type === 'Assignment') return { raw, text: raw, dynamic: /[^\w=./:-]/.test(raw) };
  const parts = source.parts ?? [];
  // `<(…)` is a pipe from commands that are judged as parts of their own.
  if (parts.length === 1 && parts[0]?.type === 'ProcessSubstitution' && raw[0] === '<')
    return { raw, text: '/dev/null' };
  return {
    raw,
    text: source.value,
    dynamic: /^~[^/]/.test(raw) || !parts.every(isFixed),
    glob: parts.some(({ type }) => type === 'Glob'),
    unquoted: parts.some((part) => !isFixed(part) && part.type !== 'DoubleQuoted' && !SET_OUTSIDE.test(part.text)),
  };
}

function isFixed(part: WordPart): boolean {
  if (part.type === 'DoubleQuoted' || part.type === 'Glob') return part.parts?.every(isFixed) ?? true;
  if (part.type === 'AnsiCQuoted') return /^\$'([^\\]|\\[nt])*'$/.test(part.text);
  return part.type === 'Literal' || part.type === 'SingleQuoted';
}
