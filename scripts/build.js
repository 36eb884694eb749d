import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { build, transform } from 'esbuild';
import { licenceNotices } from './licences.js';

// Bundles to ES chunks, which esbuild can split, then turns each into CommonJS, which V8 can cache.

process.chdir(join(import.meta.dirname, '..'));

/** Rewrites one expression in a library, and fails the build if an upgrade has moved it. */
function patch(filter, from, to) {
  return {
    name: `patch ${filter}`,
    setup: (bundler) =>
      bundler.onLoad({ filter }, ({ path }) => {
        const source = readFileSync(path, 'utf8');
        if (!source.includes(from)) throw new Error(`${path} no longer holds: ${from}`);
        return { contents: source.replaceAll(from, () => to) };
      }),
  };
}

const common = { bundle: true, platform: 'node', target: 'node20.19', minify: true, legalComments: 'none' };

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
  loader: { '.md': 'text' },
  external: ['@vscode/ripgrep', 'react-devtools-core'],
  define: { 'process.env.NODE_ENV': '"production"' },
  plugins: [
    // The global Headers would load Node's whole fetch. See src/host/headers.ts.
    {
      name: 'light headers',
      setup: (bundler) =>
        bundler.onLoad({ filter: /@anthropic-ai[\\/]sdk[\\/](client|internal[\\/]headers)\.mjs$/ }, ({ path }) => ({
          contents: `import { Headers } from ${JSON.stringify(resolve('src/host/headers.ts'))};${readFileSync(path, 'utf8')}`,
        })),
    },
    {
      name: 'layout engine',
      setup: (bundler) =>
        bundler.onResolve({ filter: /^yoga-layout$/ }, () => ({ path: resolve('src/ui/layout-engine.ts') })),
    },
    // Ink's development tools load with a top-level await.
    patch(/ink[\\/]build[\\/](reconciler|ink)\.js$/, "process.env['DEV'] === 'true'", 'false'),
    // The layout engine would load Node's whole fetch to read its own inlined code.
    patch(/yoga-wasm-base64-esm\.js$/, '"function"!=typeof fetch', 'true'),
    // Compiling this pattern takes about 20 ms, so it waits for the first text that may be an emoji.
    patch(
      /string-width[\\/]index\.js$/,
      'const rgiEmojiRegex = /^\\p{RGI_Emoji}$/v;',
      `let rgiEmoji;
      const rgiEmojiRegex = {
        test: (text) => /\\p{Emoji}/u.test(text) && !/^[#*0-9]$/.test(text) &&
          (rgiEmoji ??= new RegExp('^\\\\p{RGI_Emoji}$', 'v')).test(text),
      };`,
    ),
  ],
});

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
await Promise.all(
  outputFiles.map(async ({ path, text }) => {
    const usesUrl = text.includes('import.meta.url');
    const { code } = await transform(text, {
      format: 'cjs',
      minify: true,
      target: common.target,
      supported: { 'dynamic-import': false },
      define: { 'import.meta.url': '__fileUrl' },
      banner: `"use strict";${usesUrl ? 'const __fileUrl=require("node:url").pathToFileURL(__filename).href;' : ''}`,
    });
    writeFileSync(path, code);
  }),
);

const chunkFor = (entry) =>
  `./${basename(Object.entries(metafile.outputs).find(([, output]) => output.entryPoint === entry)[0])}`;

await build({
  ...common,
  entryPoints: ['src/cli/launch.ts'],
  outfile: 'dist/launch.cjs',
  define: { MAIN_CHUNK: JSON.stringify(chunkFor('src/cli/main.ts')) },
});
const libraryExports = Object.values(metafile.outputs).find((output) => output.entryPoint === 'src/index.ts').exports;
writeFileSync(
  'dist/index.js',
  `import library from '${chunkFor('src/index.ts')}';\nexport const { ${libraryExports.join(', ')} } = library;\n`,
);
copyFileSync('src/core/public.ts', 'dist/index.d.ts');
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', licenceNotices(metafile));
