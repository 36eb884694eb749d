import { accessSync, constants, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

// Loads the bundle's chunks through V8's code cache, which Node 20 does not do by itself.

type Wrapper = (module: { exports: unknown }, load: (id: string) => unknown, filename: string) => void;

const chunks = new Map<string, { exports: unknown }>();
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

function load(id: string): unknown {
  if (!id.startsWith('./')) return require(id);
  const loaded = chunks.get(id);
  if (loaded) return loaded.exports;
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
  chunks.set(id, module);
  (script.runInThisContext() as Wrapper)(module, load, filename);
  return module.exports;
}

// Saved last, so that the cache also holds the functions that the run compiled.
process.on('exit', () => {
  try {
    for (const [path, script] of uncached) {
      mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
      writeFileSync(`${path}.${process.pid}`, script.createCachedData());
      renameSync(`${path}.${process.pid}`, path);
    }
  } catch {
    // Without a cache the next start is only slower.
  }
});

declare const MAIN_CHUNK: string;
load(MAIN_CHUNK);
