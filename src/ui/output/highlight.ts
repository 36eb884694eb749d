import type { LanguageFn } from 'highlight.js';
import hljs from 'highlight.js/lib/core';
import bash from 'highlight.js/lib/languages/bash';
import c from 'highlight.js/lib/languages/c';
import cpp from 'highlight.js/lib/languages/cpp';
import csharp from 'highlight.js/lib/languages/csharp';
import css from 'highlight.js/lib/languages/css';
import diff from 'highlight.js/lib/languages/diff';
import dockerfile from 'highlight.js/lib/languages/dockerfile';
import go from 'highlight.js/lib/languages/go';
import ini from 'highlight.js/lib/languages/ini';
import java from 'highlight.js/lib/languages/java';
import javascript from 'highlight.js/lib/languages/javascript';
import json from 'highlight.js/lib/languages/json';
import kotlin from 'highlight.js/lib/languages/kotlin';
import lua from 'highlight.js/lib/languages/lua';
import makefile from 'highlight.js/lib/languages/makefile';
import php from 'highlight.js/lib/languages/php';
import python from 'highlight.js/lib/languages/python';
import ruby from 'highlight.js/lib/languages/ruby';
import rust from 'highlight.js/lib/languages/rust';
import sql from 'highlight.js/lib/languages/sql';
import swift from 'highlight.js/lib/languages/swift';
import typescript from 'highlight.js/lib/languages/typescript';
import xml from 'highlight.js/lib/languages/xml';
import yaml from 'highlight.js/lib/languages/yaml';
import { style } from '../terminal/style.ts';

type Paint = (text: string) => string;

// biome-ignore format: a plain list
const GRAMMARS: Record<string, LanguageFn> = {
  bash, c, cpp, csharp, css, diff, dockerfile, go, ini, java, javascript, json,
  kotlin, lua, makefile, php, python, ruby, rust, sql, swift, typescript, xml, yaml,
};

// biome-ignore format: a plain list
const ALIASES: Record<string, string> = {
  sh: 'bash', shell: 'bash', zsh: 'bash', console: 'bash', h: 'c', 'c++': 'cpp', cs: 'csharp', patch: 'diff',
  toml: 'ini', js: 'javascript', jsx: 'javascript', mjs: 'javascript', jsonc: 'json', kt: 'kotlin', make: 'makefile',
  py: 'python', rb: 'ruby', rs: 'rust', ts: 'typescript', tsx: 'typescript', html: 'xml', svg: 'xml', yml: 'yaml',
  cjs: 'javascript', mts: 'typescript', cc: 'cpp', hpp: 'cpp', scss: 'css', vue: 'xml',
};

const PAINTS: [scope: RegExp, paint: Paint][] = [
  [/^(keyword|name|selector-tag)/, style.magenta],
  [/^(string|regexp|addition)/, style.green],
  [/^(number|literal|symbol|variable)/, style.yellow],
  [/^(built_in|type|attr|title|section|selector)/, style.cyan],
  [/^(comment|meta)/, style.dim],
  [/^deletion/, style.red],
];

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" };
const MAX_CONTEXT = 2000;

export interface Span {
  text: string;
  paint?: Paint;
}

export function painted(spans: Span[]): string {
  return spans.map(({ text, paint }) => paint?.(text) ?? text).join('');
}

/** Colours one block of code line by line, as its lines arrive. `label` is a language or a file's extension. */
export function createHighlighter(label: string): (line: string) => Span[] {
  const language = ALIASES[label.toLowerCase()] ?? label.toLowerCase();
  const grammar = Object.hasOwn(GRAMMARS, language) && GRAMMARS[language];
  if (style.level === 0 || !grammar) return (text) => [{ text }];
  if (!hljs.getLanguage(language)) hljs.registerLanguage(language, grammar);
  /** The lines since a comment or string began that is still open. */
  let open = '';
  return (text) => {
    if (open.length + text.length > MAX_CONTEXT) open = '';
    if (text.length > MAX_CONTEXT) return [{ text }];
    const source = `${open}${text}\n`;
    const html = hljs.highlight(source, { language, ignoreIllegals: true }).value;
    open = html.endsWith('\n') ? '' : source;
    return spansByLine(html).at(-2) ?? [{ text }];
  };
}

function spansByLine(html: string): Span[][] {
  const paints: (Paint | undefined)[] = [];
  const lines: Span[][] = [[]];
  for (const [token, scope, escaped] of html.matchAll(/<span class="(?:hljs-)?([^"]*)">|<\/span>|\n|([^<\n]+)/g)) {
    const text = escaped?.replace(/&[^;]+;/g, (entity) => ENTITIES[entity] ?? entity);
    if (text) lines.at(-1)?.push({ text, paint: paints.findLast(Boolean) });
    else if (token === '\n') lines.push([]);
    else if (scope === undefined) paints.pop();
    else paints.push(PAINTS.find(([pattern]) => pattern.test(scope))?.[1]);
  }
  return lines;
}
