import { compileFunction } from 'node:vm';
import type { ParseError as BabelError, ParserPlugin } from '@babel/parser';
import type { Node } from '@vscode/tree-sitter-wasm';
import { type ParseError, printParseErrorCode, visit } from 'jsonc-parser';
import { succeeds } from '../../core/errors.ts';
import { runProcess } from '../../host/process.ts';
import { extensionOf, readTree } from './parse.ts';
import { inKnownSyntax } from './respell.ts';

export interface Fault {
  /** Lines, from 1. A parser may blame a long stretch. */
  first: number;
  last: number;
  what?: string;
}

const COMMENTED_JSON = /\.jsonc$|[\\/](\.vscode|\.devcontainer|\.zed)[\\/]|(\b[tj]sconfig|rc|deno|turbo)\b[^\\/]*$/;
/** Helm, Jinja and ERB make a file of any language a template. */
const TEMPLATE = /(?<!\$)\{\{|\{%|<%/;

const MAX_YAML_RETRIES = 20;

const PROPOSALS: ParserPlugin[] = [
  'decorators',
  'decoratorAutoAccessors',
  'deprecatedImportAssert',
  'exportDefaultFrom',
];
/** Of the errors that Babel reads past, the rest depend on how the file is run. */
const SURE_ERRORS =
  /^(MissingSemicolon|MissingClosingTag|UnwrappedAdjacent|Unterminated|UnexpectedToken|InvalidLhs|DeclarationMissingInit|NoCatchOrFinally)/;

const NAMES = String.raw`\{\s*(?:[\w$]+(?: as [\w$]+)?(?:,\s*|\s*(?=\})))*\}`;
const SOURCE = String.raw`(?:'[\w@./:-]+'|"[\w@./:-]+")`;
const IMPORT = String.raw`import (?:(?:[\w$]+|\* as [\w$]+|(?:[\w$]+, )?${NAMES}) from )?${SOURCE}`;
/** The plainest forms of what only a module may hold. */
const MODULE_SYNTAX = new RegExp(
  String.raw`^(?:${IMPORT}|export ${NAMES}(?: from ${SOURCE})?);?$|^export (?=(?:const|let|var|class|(?:async )?function)\b)`,
  'gm',
);

const onLine = (line: number, what?: string): Fault => ({ first: line, last: line, what });

/** Empty also where the language cannot be checked. */
export async function syntaxFaults(path: string, text: string, env: Record<string, string>): Promise<Fault[]> {
  const extension = extensionOf(path);
  if (/^jsonc?$/.test(extension)) return jsonFaults(path, text.replace(/^\ufeff/, ''));
  if (/^ya?ml$/.test(extension)) return TEMPLATE.test(text) ? [] : yamlFaults(text);
  if (/^(ba)?sh$/.test(extension)) return /^#!(?!.*\b(ba|da)?sh\b)/.test(text) ? [] : shellFaults(text, env);
  if (/^[cm]?js$/.test(extension) && isPlainScript(text)) return [];
  if (/^[cm]?[jt]sx?$/.test(extension)) return scriptFaults(path, text);
  const faults = await grammarFaults(path, text);
  if (faults.length === 0) return [];
  return grammarFaults(path, inKnownSyntax(extension, text));
}

async function grammarFaults(path: string, text: string): Promise<Fault[]> {
  const read = (root: Node): Fault[] => {
    if (root.hasError) return treeFaults(root);
    return extensionOf(path).startsWith('py') ? indentFaults(root, text.split('\n')) : [];
  };
  return (await readTree(path, text, read)) ?? [];
}

/** The innermost errors, since the parser may wrap much sound code around one. */
function treeFaults(node: Node): Fault[] {
  const first = node.startPosition.row + 1;
  if (node.isMissing) return [onLine(first, `missing ${node.type}`)];
  const inner = node.children.flatMap((child) => (child?.hasError ? treeFaults(child) : []));
  return inner.length > 0 ? inner : [{ first, last: node.endPosition.row + 1 }];
}

/** Python's grammar accepts an empty block and stray indentation, the commonest slips of an edit. */
function indentFaults(root: Node, lines: string[]): Fault[] {
  return root.descendantsOfType(['module', 'block']).flatMap((block) => {
    const statements = block?.namedChildren.filter((child): child is Node => child?.isExtra === false) ?? [];
    if (block?.type === 'block' && statements.length === 0)
      return [onLine(block.startPosition.row + 1, 'no indented block follows')];
    const starts = statements
      .map(({ startPosition }) => startPosition)
      .filter(({ row, column }) => lines[row]?.search(/[^ \t]/) === column && !/\\\r?$/.test(lines[row - 1] ?? ''));
    const expected = block?.type === 'block' ? starts[0]?.column : 0;
    const stray = starts.find(({ column }) => column !== expected);
    return stray ? [onLine(stray.row + 1, 'the indentation does not match its block')] : [];
  });
}

/** Node's own parser is far quicker than Babel, but takes no module. Compiling runs nothing. */
function isPlainScript(text: string): boolean {
  return succeeds(() => compileFunction(text.replace(MODULE_SYNTAX, ';').replace(/^export default /gm, ';_ = ')));
}

/** Tree-sitter's grammar rejects about one valid TypeScript file in twenty, so Babel judges these. */
async function scriptFaults(path: string, text: string): Promise<Fault[]> {
  const { parse } = (await import('@babel/parser')).default;
  const types: ParserPlugin = /\.[cm]?tsx?$/i.test(path) ? ['typescript', { dts: /\.d\.\w+$/.test(path) }] : 'flow';
  const jsx: ParserPlugin[] = /\.[cm]?ts$/i.test(path) ? [] : ['jsx'];
  const plugins = [types, ...jsx, ...PROPOSALS];
  let errors: BabelError[];
  try {
    const options = { plugins, sourceType: 'unambiguous', errorRecovery: true, attachComment: false } as const;
    errors = (parse(text, options).errors ?? []).filter(({ reasonCode }) => SURE_ERRORS.test(reasonCode));
  } catch (error) {
    errors = error instanceof SyntaxError && !('missingPlugin' in error) ? [error as BabelError] : [];
  }
  return errors.map(({ loc, message }) => onLine(loc.line, message.replace(/\.? \(\d+:\d+\)$/, '')));
}

function jsonFaults(path: string, text: string): Fault[] {
  const faults: Fault[] = [];
  const onError = (code: ParseError['error'], _offset: number, _length: number, row: number): void =>
    void faults.push(
      onLine(
        row + 1,
        printParseErrorCode(code)
          .replace(/\B[A-Z]/g, ' $&')
          .toLowerCase(),
      ),
    );
  const disallowComments = /[\\/](package|composer)\.json$/.test(path);
  const allowTrailingComma = !disallowComments && (COMMENTED_JSON.test(path) || /^\s*\/[/*]/m.test(text));
  visit(text, { onError }, { disallowComments, allowTrailingComma, allowEmptyContent: true });
  // One slip leads to many errors. A line that holds a whole value is JSON Lines.
  return /^\{.*\}\r?\n\{/.test(text) || (faults.length > 0 && TEMPLATE.test(text)) ? [] : faults.slice(0, 1);
}

function yamlFaults(text: string, retries = MAX_YAML_RETRIES): Fault[] {
  const yaml = require('js-yaml') as typeof import('js-yaml');
  try {
    yaml.parseEvents(text, {});
    return [];
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) return [];
    const row = error.mark?.line ?? 0;
    if (error.reason !== 'deficient indentation') return [onLine(row + 1, error.reason)];
    // The specification wants more indentation inside brackets and quotes than the common parsers do.
    const lines = text.split('\n');
    return retries > 0 ? yamlFaults(lines.with(row, `${' '.repeat(80)}${lines[row]}`).join('\n'), retries - 1) : [];
  }
}

/** With `-n`, bash runs nothing. */
async function shellFaults(input: string, { PATH }: Record<string, string>): Promise<Fault[]> {
  const run = { cwd: '/', env: { PATH }, input, timeoutMs: 1000 };
  const { code, stderr } = await runProcess('bash', ['--norc', '-n', '-O', 'extglob'], run);
  const [, line, what] = /line (\d+): (?!warning)(?:syntax error:? )?(.*)/.exec(stderr) ?? [];
  return code !== 0 && line ? [onLine(Number(line), what)] : [];
}
