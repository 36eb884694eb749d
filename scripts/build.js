import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, transform } from 'esbuild';
import { licenceNotices } from './licences.js';
import { declarePrompts, promptModule } from './prompts.js';

// Bundles to ES chunks, which esbuild can split, then turns each into CommonJS, which V8 can cache.

process.chdir(join(import.meta.dirname, '..'));

declarePrompts();

/** Rewrites expressions in a library, given as `from, to, from, to…`, and fails the build if an upgrade has moved one. */
function patch(filter, ...changes) {
  return {
    name: `patch ${filter}`,
    setup: (bundler) =>
      bundler.onLoad({ filter }, ({ path }) => {
        let contents = readFileSync(path, 'utf8');
        for (let at = 0; at < changes.length; at += 2) {
          const [from, to] = changes.slice(at);
          if (!contents.includes(from)) throw new Error(`${path} no longer holds: ${from}`);
          contents = contents.replaceAll(from, () => to);
        }
        return { contents };
      }),
  };
}

/** Ink's development tools load with a top-level await. */
const NO_DEVTOOLS = ["process.env['DEV'] === 'true'", 'false'];

/** With the user's DEBUG set, libraries would print through this one into the REPL and into a script's stderr. */
const NO_DEBUG_LOG = { debug: resolve('scripts/no-debug-log.cjs') };

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  minify: true,
  legalComments: 'none',
  alias: NO_DEBUG_LOG,
};

/** Synchronous code reaches these through `require`, which esbuild cannot split off, so each is bundled by itself. */
const REQUIRED = ['execa', 'simple-git', 'fast-glob', 'js-yaml', 'picomatch', '@cfworker/json-schema'];

/** So are the clouds' libraries. They use all of Anthropic's SDK, and a shared copy would make every run load all of it. */
const SIGN_IN = ['@aws-sdk/credential-providers', 'google-auth-library'];
const CLOUDS = ['@anthropic-ai/bedrock-sdk', '@anthropic-ai/vertex-sdk', '@anthropic-ai/foundry-sdk', ...SIGN_IN];

/**
 * esbuild makes a chunk for each set of entries that share a file, and every name that crosses one costs a getter.
 * When each of our entries also imports the whole command, all that loads at the start is one chunk.
 */
const oneSharedChunk = {
  name: 'one shared chunk',
  setup(bundler) {
    bundler.onResolve({ filter: /\.tsx?$/ }, ({ kind, path, resolveDir }) =>
      (kind !== 'dynamic-import' && !path.endsWith('src/index.ts')) || resolve(path) === path
        ? undefined
        : { path: relative('', resolve(resolveDir, path)), namespace: 'entry' },
    );
    bundler.onLoad({ filter: /./, namespace: 'entry' }, ({ path }) => ({
      contents: `import './src/cli/run.ts'; export * from ${JSON.stringify(resolve(path))};`,
      resolveDir: '.',
    }));
  },
};

const { outputFiles, metafile } = await build({
  ...common,
  entryPoints: { main: 'src/cli/main.ts', library: 'src/index.ts' },
  entryNames: '[name]-[hash]',
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  format: 'esm',
  splitting: true,
  write: false,
  metafile: true,
  mainFields: ['module', 'main'],

  external: ['@vscode/ripgrep', 'react-devtools-core', ...REQUIRED, ...CLOUDS],
  define: { 'process.env.NODE_ENV': '"production"' },
  plugins: [
    oneSharedChunk,
    {
      name: 'prompts',
      setup: (bundler) =>
        bundler.onLoad({ filter: /\.md$/ }, ({ path }) => ({ contents: promptModule(readFileSync(path, 'utf8')) })),
    },
    {
      // As chunks, the grammars load late and outlast an upgrade. Gzip leaves a tenth of their size.
      name: 'grammars',
      setup: (bundler) =>
        bundler.onLoad({ filter: /tree-sitter[\w-]*\.wasm$/ }, ({ path }) => ({
          contents: gzipSync(readFileSync(path)),
          loader: 'base64',
        })),
    },
    {
      name: 'layout engine',
      setup: (bundler) =>
        bundler.onResolve({ filter: /^yoga-layout$/ }, () => ({ path: resolve('src/ui/terminal/layout-engine.ts') })),
    },
    patch(/ink[\\/]build[\\/]reconciler\.js$/, ...NO_DEVTOOLS),
    // To erase a frame that a resize has rewrapped, one must know its rows.
    patch(
      /ink[\\/]build[\\/]ink\.js$/,
      ...NO_DEVTOOLS,
      'onRender?.({ renderTime })',
      'onRender?.({ renderTime, output, cursor: { ...this.cursorPosition } })',
      // A window that shrinks drops the rows under the cursor, and moves those above it into the scrollback, where
      // they cannot be erased. So a cursor that is not in use waits unseen on the first row.
      'this.cursorPosition = undefined;',
      'this.cursorPosition = { x: 0, y: 0, isHidden: true };',
      'setCursorPosition = (position) =>',
      'setCursorPosition = (position = { x: 0, y: 0, isHidden: true }) =>',
    ),
    patch(
      /ink[\\/]build[\\/]cursor-helpers\.js$/,
      ' showCursorEscape);',
      " (cursorPosition.isHidden ? '' : showCursorEscape));",
      // From the very top left, tmux would move what is erased into the scrollback.
      'ansiEscapes.eraseDown',
      JSON.stringify('\x1b[2K\x1b[C\x1b[J\r'),
    ),
    // Painting cell by cell would double the cost of streaming.
    patch(
      /ink[\\/]build[\\/]renderer\.js$/,
      "import Output from './output.js';",
      `import Cells from './output.js';
      import { joinRows } from ${JSON.stringify(resolve('src/ui/terminal/join-rows.ts'))};
      class Output extends Cells { get() { return joinRows(this.operations, this.height) ?? super.get(); } }`,
    ),
    // The layout engine would load Node's whole fetch to read its own inlined code.
    patch(/yoga-wasm-base64-esm\.js$/, '"function"!=typeof fetch', 'true'),
    // In CommonJS this import would become a call of `require`, a name that the library has taken for itself.
    patch(/wasm[\\/]tree-sitter\.js$/, 'await import("module")', 'process.getBuiltinModule("module")'),
    // Compiling this pattern takes about 20 ms, so it waits for the first text that may be an emoji.
    patch(
      /string-width[\\/]index\.js$/,
      'const rgiEmojiRegex = /^\\p{RGI_Emoji}$/v;',
      `let rgiEmoji;
      const rgiEmojiRegex = {
        test: (text) => /\\p{Emoji}/u.test(text) && !/^[#*0-9]$/.test(text) &&
          (rgiEmoji ??= new RegExp('^\\\\p{RGI_Emoji}$', 'v')).test(text),
      };`,
      // The marks and rules on the screen are one cell wide too, and need no segmenter.
      '/^[\\u0020-\\u007E]*$/',
      '/^[ -~·…❯✓✗‹›←-↓─-●⠀-⣿]*$/',
    ),
  ],
});

const bundleEach = (names, options) =>
  build({
    ...common,
    entryPoints: Object.fromEntries(names.map((name) => [name, name])),
    outdir: 'dist',
    write: false,
    metafile: true,
    ...options,
  });
const separate = await Promise.all([
  bundleEach(REQUIRED),
  bundleEach(CLOUDS, { external: SIGN_IN, mainFields: ['module', 'main'], supported: { 'dynamic-import': false } }),
]);
const [separateInputs, separateOutputs] = ['inputs', 'outputs'].map((key) =>
  Object.assign({}, ...separate.map(({ metafile }) => metafile[key])),
);

async function asCommonJs(text) {
  const usesUrl = text.includes('import.meta.url');
  const { code } = await transform(text, {
    format: 'cjs',
    minify: true,
    target: common.target,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__fileUrl' },
    banner: `"use strict";${usesUrl ? 'const __fileUrl=require("node:url").pathToFileURL(__filename).href;' : ''}`,
  });
  return code;
}

const idOf = (path) => `./${basename(path)}`;
const chunkFor = (entry) =>
  idOf(Object.entries(metafile.outputs).find(([, output]) => output.entryPoint?.endsWith(entry))[0]);

/** Each chunk's code, by what `require` calls it. */
const code = new Map([
  ...(await Promise.all(outputFiles.map(async ({ path, text }) => [idOf(path), await asCommonJs(text)]))),
  ...separate
    .flatMap(({ outputFiles }) => outputFiles)
    .map(({ path, text }) => [relative('dist', path).replaceAll(sep, '/').replace(/\.js$/, ''), text]),
]);

/** The chunk of `entry`, and all that it loads at once. */
function loadedWith(entry) {
  const ids = new Set([chunkFor(entry)]);
  for (const id of ids) {
    for (const { kind, path, external } of metafile.outputs[`dist/${basename(id)}`].imports)
      if (kind === 'import-statement' && !external) ids.add(idOf(path));
  }
  return [...ids];
}

/** esbuild leaves these in patterns, and one of them makes V8 keep a whole file at two bytes a character. */
const asAscii = (text) =>
  text.replace(/\\\\|\\?([\u0080-\uffff])/g, (all, unit) =>
    unit ? `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}` : all,
  );

const hashOf = (text) => createHash('sha256').update(text).digest('hex').slice(0, 10);

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
const chunks = {};
let whole = '';
// Every script has a price at the start, so chunks that load together share one.
const together = ['src/cli/main.ts', 'src/model/client.ts', 'src/ui/repl.tsx'].map(loadedWith);
for (const group of [...together, ...[...code.keys()].map((id) => [id])]) {
  const ids = group.filter((id) => !chunks[id]);
  if (ids.length === 0) continue;
  const wrappers = ids.map(
    (id) => `${JSON.stringify(id)}:(function(module,exports,require,__filename){${code.get(id)}\n})`,
  );
  const text = asAscii(`({${wrappers.join(',\n')}})`);
  const name = `${basename(ids[0]).replace(/-\w{8}\.cjs$/, '')}-${hashOf(text)}`;
  for (const id of ids) chunks[id] = [name, whole.length, text.length];
  whole += `${text};\n`;
}
const bundle = `bundle-${hashOf(whole)}.cjs`;
writeFileSync(join('dist', bundle), whole);

await build({
  ...common,
  entryPoints: ['src/cli/launch.ts'],
  outfile: 'dist/launch.cjs',
  define: { BUNDLE: JSON.stringify(bundle), CHUNKS: JSON.stringify(chunks) },
  footer: { js: `module.exports.main = ${JSON.stringify(chunkFor('src/cli/main.ts'))};` },
});
const libraryExports = metafile.outputs[`dist/${basename(chunkFor('src/index.ts'))}`].exports;
writeFileSync(
  'dist/index.js',
  `import launch from './launch.cjs';\nexport const { ${libraryExports.join(', ')} } = launch.load('${chunkFor('src/index.ts')}');\n`,
);
copyFileSync('src/core/public.ts', 'dist/index.d.ts');
writeFileSync(
  'dist/THIRD-PARTY-NOTICES.txt',
  licenceNotices({
    inputs: { ...metafile.inputs, ...separateInputs },
    outputs: { ...metafile.outputs, ...separateOutputs },
  }),
);
