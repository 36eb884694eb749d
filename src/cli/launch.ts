import { accessSync, constants, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

// Loads the bundle's chunks through V8's code cache, which Node 20 does not do by itself.

type Module = { exports: unknown };
type Wrapper = (module: Module, load: (id: string) => unknown, filename: string) => void;

const modules = new Map<string, Module>();
const uncached = new Map<string, Script>();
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

// Over a long run V8 grows its young generation by up to 30 MB, which gains nothing for work that mostly waits.
// Start-up does gain from it, so growth stops only after that.
const START_UP_MS = 100;
let growthStopped = false;

function stopGrowth(stop: boolean): void {
  growthStopped = stop;
  (require('node:v8') as typeof import('node:v8')).setFlagsFromString(`--semi-space-growth-factor=${stop ? 1 : 2}`);
}

/** V8 accepts a code cache only under the flags that it was made with. */
function withDefaultFlags<Result>(work: () => Result): Result {
  if (!growthStopped) return work();
  stopGrowth(false);
  try {
    return work();
  } finally {
    stopGrowth(true);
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
  if (!cachedData || script.cachedDataRejected) uncached.set(cachePath, script);
  const module = { exports: {} };
  modules.set(id, module);
  (script.runInThisContext() as Wrapper)(module, load, filename);
  return module;
}

// Saved last, so that the cache also holds the functions that the run compiled.
process.on('exit', () => {
  try {
    for (const [path, script] of uncached) {
      mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
      writeFileSync(
        `${path}.${process.pid}`,
        withDefaultFlags(() => script.createCachedData()),
      );
      renameSync(`${path}.${process.pid}`, path);
    }
  } catch {
    // Without a cache the next start is only slower.
  }
});

declare const MAIN_CHUNK: string;
load(MAIN_CHUNK);
setTimeout(() => stopGrowth(true), START_UP_MS).unref();
