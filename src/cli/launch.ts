import { accessSync, constants, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

// Loads the bundle's chunks through V8's code cache, which Node 20 does not do by itself.

type Module = { exports: unknown };
type Wrapper = (module: Module, load: (id: string) => unknown, filename: string) => void;

const modules = new Map<string, Module>();
const compiled: { script: Script; cachePath: string; cachedBytes: number }[] = [];
const cacheDir = join(findCacheHome(), `${process.version}-${process.arch}`);

function findCacheHome(): string {
  try {
    accessSync(__dirname, constants.W_OK);
    return join(__dirname, 'cache');
  } catch {
    return join(process.env.MINI_AGENT_HOME || join(require('node:os').homedir(), '.mini-agent'), 'cache');
  }
}

function readCache(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

// Over a long run V8 grows its young generation by up to 30 MB, which gains nothing after start-up.
const START_UP_MS = 100;
const DEFAULT_FLAGS = '--semi-space-growth-factor=2';
const LEAN_FLAGS = '--semi-space-growth-factor=1';
let flags = DEFAULT_FLAGS;

function setFlags(wanted: string): void {
  if (wanted !== flags) (require('node:v8') as typeof import('node:v8')).setFlagsFromString(wanted);
  flags = wanted;
}

/** V8 accepts a code cache only under the flags that it was made with. */
function withDefaultFlags<Result>(work: () => Result): Result {
  const before = flags;
  setFlags(DEFAULT_FLAGS);
  try {
    return work();
  } finally {
    setFlags(before);
  }
}

function load(id: string): unknown {
  const module =
    modules.get(id) ?? withDefaultFlags(() => (id.startsWith('./') ? loadChunk(id) : { exports: require(id) }));
  modules.set(id, module);
  return module.exports;
}

function loadChunk(id: string): Module {
  const filename = join(__dirname, id);
  // A chunk's name holds a hash of its content, so a cache is never stale.
  const cachePath = join(cacheDir, `${id}.v8`);
  const cachedData = readCache(cachePath);
  const script = new Script(`(function(module,require,__filename){${readFileSync(filename, 'utf8')}\n})`, {
    filename,
    cachedData,
  });
  compiled.push({ script, cachePath, cachedBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
  const module = { exports: {} };
  modules.set(id, module);
  (script.runInThisContext() as Wrapper)(module, load, filename);
  return module;
}

/**
 * A cache holds the functions that had run when it was saved. A chunk without one shows a new kind of run, such as
 * the first turn after only `--help`, so the others are brought up to date too.
 */
function saveCaches(): void {
  if (compiled.every(({ cachedBytes }) => cachedBytes > 0)) return;
  try {
    mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
    for (const { script, cachePath, cachedBytes } of compiled) {
      const cache = script.createCachedData();
      if (cache.length <= cachedBytes) continue;
      writeFileSync(`${cachePath}.${process.pid}`, cache);
      renameSync(`${cachePath}.${process.pid}`, cachePath);
    }
  } catch {
    // Without a cache the next start is only slower.
  }
}

process.on('exit', () => withDefaultFlags(saveCaches));

declare const MAIN_CHUNK: string;
load(MAIN_CHUNK);
// A later V8 may not know the flag, and would say so on stderr.
if (Number.parseInt(process.versions.node, 10) <= 24) setTimeout(() => setFlags(LEAN_FLAGS), START_UP_MS).unref();
