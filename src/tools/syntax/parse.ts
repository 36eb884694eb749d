import { extname } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { oncePer } from '../../core/once-per.ts';

interface Grammar {
  extensions: string;
  load(): Promise<{ default: string }>;
}

/** The grammars of C++ and C# are the largest, and that of C# rejects much valid code. */
const GRAMMARS: Grammar[] = [
  { extensions: 'js jsx mjs cjs', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-javascript.wasm') },
  { extensions: 'ts mts cts', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-typescript.wasm') },
  { extensions: 'tsx', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-tsx.wasm') },
  { extensions: 'py pyi', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-python.wasm') },
  { extensions: 'go', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-go.wasm') },
  { extensions: 'rs', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-rust.wasm') },
  { extensions: 'java', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-java.wasm') },
  { extensions: 'rb rake', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-ruby.wasm') },
  { extensions: 'php', load: () => import('@vscode/tree-sitter-wasm/wasm/tree-sitter-php.wasm') },
];

const PARSE_LIMIT_MS = 1000;

const unpack = (packed: { default: string }): Buffer => gunzipSync(Buffer.from(packed.default, 'base64'));

async function startEngine(): Promise<typeof TreeSitter> {
  const library = (await import('@vscode/tree-sitter-wasm')).default;
  const wasmBinary = unpack(await import('@vscode/tree-sitter-wasm/wasm/tree-sitter.wasm'));
  await library.Parser.init({ wasmBinary } as never);
  return library;
}

let engine: Promise<typeof TreeSitter> | undefined;

const parserFor = oncePer(async (grammar: Grammar) => {
  engine ??= startEngine();
  const { Language, Parser } = await engine;
  return new Parser().setLanguage(await Language.load(unpack(await grammar.load())));
});

export const extensionOf = (path: string): string => extname(path).slice(1).toLowerCase();

/** Undefined for a language without a grammar, and for a text that takes too long. The tree lives only during `read`. */
export async function readTree<Result>(
  path: string,
  text: string,
  read: (root: TreeSitter.Node) => Result,
): Promise<Result | undefined> {
  const grammar = GRAMMARS.find(({ extensions }) => extensions.split(' ').includes(extensionOf(path)));
  if (!grammar) return undefined;
  const parser = await parserFor(grammar);
  const deadline = Date.now() + PARSE_LIMIT_MS;
  // It would otherwise go on with a parse that was given up.
  parser.reset();
  const tree = parser.parse(text, null, { progressCallback: () => Date.now() > deadline });
  try {
    return tree ? read(tree.rootNode) : undefined;
  } finally {
    tree?.delete();
  }
}
