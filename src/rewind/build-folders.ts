import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { namesIn, readIfOrdinary } from '../host/files.ts';

/** Left out with or without a `.gitignore`. */
export const ALWAYS_BUILT = /\/(node_modules|\.venv|__pycache__)$/;
/** Only one tool gives a folder such a name. */
const TOOLS_NAME =
  /\/(htmlcov|Pods|DerivedData|cmake-build-[^/]*|[^/]*\.egg-info|\.(next|nuxt|svelte-kit|turbo|gradle|tox|nox|dart_tool|(pytest|mypy|ruff|parcel|sass|zig|rollup)[_.-]cache))$/;
/** People keep their own work under these names too. */
const COMMON_NAME = /\/([._]?build|dist|out|target|bin|obj|coverage|\.([\w-]+[_-])?cache)$/;

/** What tools leave in a folder that they make. */
const MARKERS = [
  'CACHEDIR.TAG',
  'CMakeCache.txt',
  'build.ninja',
  'config.status',
  'lcov.info',
  'coverage-final.json',
  '_next',
];

/** A folder's name, a file beside it whose tool makes that folder, and what the file must say. */
const MAKERS: [folder: RegExp, file: RegExp, says?: RegExp][] = [
  [/^target$/, /^(Cargo\.toml|pom\.xml|build\.sbt|project\.clj)$/],
  [
    /^build$/,
    /^((build|settings)\.gradle(\.kts)?|pubspec\.yaml|setup\.py|svelte\.config\.js|docusaurus\.config\.\w+)$/,
  ],
  [/^_build$/, /^(mix\.exs|dune-project|rebar\.config|conf\.py)$/],
  [/^\.build$/, /^Package\.swift$/],
  [/^(bin|obj)$/, /\.(cs|fs|vb)proj$/],
  [/^dist$/, /^(setup\.py|angular\.json)$/],
  [/^dist$/, /^pyproject\.toml$/, /^\[build-system\]/m],
  [/^dist$/, /^package\.json$/, /"(vite|webpack|parcel|astro|tsup|tsdown|nx|@vue\/cli-service)"\s*:/],
  [/^build$/, /^package\.json$/, /"(react-scripts|@remix-run\/dev|@react-router\/dev)"\s*:/],
  [/^\.cache$/, /^package\.json$/, /"(gatsby|parcel-bundler)"\s*:/],
];

/** A file beside the folder, and what comes before the folder's name where that file makes it the output. */
const OUTPUT_SETTINGS: [file: RegExp, before: string][] = [
  [/^package\.json$/, String.raw`"(main|module|types|(pre|post)?(build|compile|clean)[^"]*)"\s*:\s*"([^"\n]*[ =])?`],
  [/^tsconfig.*\.json$|\.config\.[cm]?[jt]s$/, String.raw`(outDir|outdir|distDir)"?\s*:\s*["']`],
  [/^(GNUm|M|m)akefile$/, String.raw`(^(BUILD|OBJ|BIN)\w*\s*[:?]?=\s*|^clean:.*(\n\t.*)*[ \t]|\s-o\s+)`],
];

export function hasCommonName(folder: string): boolean {
  return COMMON_NAME.test(folder);
}

/** Whether there is evidence that a tool makes this ignored folder. */
export function isBuildFolder(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  if (TOOLS_NAME.test(folder) || (/\/v?env$/.test(folder) && has('pyvenv.cfg'))) return true;
  if (!hasCommonName(folder)) return false;
  if (MARKERS.some(has)) return true;
  const [name, beside] = [basename(folder), namesIn(dirname(folder))];
  const isBeside = (file: RegExp, says?: RegExp): boolean =>
    beside.some((one) => file.test(one) && (says?.test(textOf(join(dirname(folder), one))) ?? true));
  const spelled = String.raw`(\./)?${name.replace('.', '\\.')}([/\s"']|$)`;
  return (
    MAKERS.some(([made, file, says]) => made.test(name) && isBeside(file, says)) ||
    OUTPUT_SETTINGS.some(([file, before]) => isBeside(file, new RegExp(before + spelled, 'm')))
  );
}

function textOf(path: string): string {
  return readIfOrdinary(path) ?? '';
}
