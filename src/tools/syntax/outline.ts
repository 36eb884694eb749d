import type { Node } from '@vscode/tree-sitter-wasm';
import say from '../../../prompts/tools/code.md';
import { clip } from '../../core/text.ts';
import { extensionOf, readTree } from './parse.ts';

interface Declaration {
  line: number;
  name: string;
  /** Its first line, with the indentation. */
  heading: string;
}

const MAX_BYTES = 4000;
/** A list with nothing left out spares a Grep, so it may be longer. */
const MAX_WHOLE_BYTES = 6000;
const DECLARATION =
  /^(class|module|method|singleton_method|type_spec)$|^(generator_|abstract_)?(function|method|constructor|class|interface|struct|enum|record|trait|impl|mod|macro|type|type_alias)_(declaration|definition|item)$/;
const TEST_CALL = /^(describe|it|test)\b/;
/** For a language without a grammar. */
const KEYWORD_LINE =
  /^\s{0,4}(?:[a-z]+ )*?(?:class|struct|enum|interface|object|protocol|extension|namespace|fun|func|fn|function|def|defmodule|sub) ([\w.:]+)[^;]*$/;
const C_FUNCTION = /^(?=[A-Za-z_])(?:[\w:<>,*& ]*[ *&])?([\w:~]+) ?\([^;]*$/;
const METHOD = /^\s{1,8}(?:public|private|protected|internal|static) [^=(]*?(\w+)(?:<.*>)?\(/;
const HEADING = /^#{1,4} (.+)/;

/** Lines to add to a first page: the declarations after line `shown`, in as much detail as fits. */
export async function outlineOf(path: string, text: string, shown: number): Promise<string> {
  const lines = text.split('\n');
  const found = (await readTree(path, text, (root) => declarationsIn(root, lines))) ?? matchedLines(path, lines);
  const all = found.filter(({ line }) => line > shown);
  if (all.length === 0) return '';
  const headings = all
    .map(({ line, heading }) => `${line}: ${clip(heading.replace(/\s*[{:]?\s*$/, ''), 100)}`)
    .join('\n');
  if (headings.length <= MAX_BYTES) return `\n${say('outline')}\n${headings}`;
  const whole = namesOf(all);
  if (whole.length <= MAX_WHOLE_BYTES) return `\n${say('outline')}\n${whole}`;
  // A name that comes again and again, such as a method of each class, tells least.
  const firsts = [...new Map(all.toReversed().map((one) => [one.name, one])).values()].sort((a, b) => a.line - b.line);
  const step = Math.ceil(namesOf(firsts).length / MAX_BYTES);
  const kept = firsts.filter((_one, index) => index % step === 0);
  return `\n${say('outline-part', { shown: kept.length, whole: all.length })}\n${namesOf(kept)}`;
}

const namesOf = (all: Declaration[]): string => all.map(({ line, name }) => `${line} ${clip(name, 60)}`).join(', ');

function declarationsIn(root: Node, lines: string[]): Declaration[] {
  const types = root.tree.language.types.filter((type) => DECLARATION.test(type));
  const isScript = types.includes('generator_function_declaration');
  const nodes = root.descendantsOfType(isScript ? [...types, 'variable_declarator', 'expression_statement'] : types);
  const declarations = nodes.flatMap((node) => {
    const name = node?.isNamed ? nameOf(node) : undefined;
    if (!name) return [];
    const { row } = name.startPosition;
    return [{ line: row + 1, name: name.text, heading: lines[row] ?? '' }];
  });
  return declarations.filter(({ line }, index) => line !== declarations[index - 1]?.line);
}

/** Also for what JavaScript declares without a keyword of its own: a function or table in a variable, and a test. */
function nameOf(node: Node): Node | null | undefined {
  if (node.type === 'expression_statement') {
    const call = node.firstNamedChild;
    return call ? statementName(call) : undefined;
  }
  const isLocal =
    node.type === 'variable_declarator' &&
    node.parent?.startPosition.column !== 0 &&
    node.parent?.parent?.type !== 'export_statement' &&
    !node.childForFieldName('value')?.type.includes('function');
  return isLocal ? undefined : (node.childForFieldName('name') ?? node.childForFieldName('type'));
}

function statementName(expression: Node): Node | null | undefined {
  const field = (name: string): Node | null => expression.childForFieldName(name);
  if (field('right')?.type.includes('function')) return field('left');
  return TEST_CALL.test(field('function')?.text ?? '') ? field('arguments')?.firstNamedChild : undefined;
}

function matchedLines(path: string, lines: string[]): Declaration[] {
  const extension = extensionOf(path);
  if (/^(|txt|log|csv|tsv|jsonl?|lock)$/.test(extension)) return [];
  const patterns = /^(md|mdx|markdown)$/.test(extension) ? [HEADING] : [KEYWORD_LINE, C_FUNCTION, METHOD];
  let inFence = false;
  return lines.flatMap((heading, index) => {
    if (heading.startsWith('```')) inFence = !inFence;
    if (inFence) return [];
    const name = patterns.map((pattern) => pattern.exec(heading.slice(0, 200))?.[1]).find(Boolean);
    return name ? [{ line: index + 1, name, heading }] : [];
  });
}
