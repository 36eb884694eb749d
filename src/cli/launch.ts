import { accessSync, constants, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

// Loads the bundle's chunks through V8's code cache, which Node 20 does not do by itself.

type Module = { exports: unknown };
type Wrapper = (module: Module, exports: unknown, load: (id: string) => unknown, filename: string) => void;

/** Each file, by what `require` calls it. */
declare const CHUNKS: Record<string, string>;

/** Opened at once, since an upgrade may remove a chunk's name before the chunk is first needed. */
const files = new Map(Object.entries(CHUNKS).map(([id, name]) => [id, openSync(join(__dirname, name), 'r')]));
const modules = new Map<string, Module>();
const compiled: { script: Script; cachePath: string; cachedBytes: number }[] = [];
const cacheDir = join(findCacheHome(), `${process.version}-${process.arch}`);
const CHECKSUM_BYTES = 4;

function findCacheHome(): string {
  try {
    accessSync(__dirname, constants.W_OK);
    return join(__dirname, 'cache');
  } catch {
    return join(process.env.MINI_AGENT_HOME || join(require('node:os').homedir(), '.mini-agent'), 'cache');
  }
}

/** V8 does not check a cache's content, and crashes on a damaged one. */
function readCache(path: string): Buffer | undefined {
  try {
    const bytes = readFileSync(path);
    const cache = bytes.subarray(0, -CHECKSUM_BYTES);
    return crc32(cache) === bytes.readUInt32LE(cache.length) ? cache : undefined;
  } catch {
    return undefined;
  }
}

export function load(id: string): unknown {
  const file = files.get(id);
  if (file === undefined) return require(id);
  const loaded = modules.get(id);
  if (loaded) return loaded.exports;
  const filename = join(__dirname, CHUNKS[id] as string);
  // A chunk's name holds a hash of its content, so a cache is never stale.
  const cachePath = join(cacheDir, `${CHUNKS[id]}.v8`);
  const cachedData = readCache(cachePath);
  const source = `(function(module,exports,require,__filename){${readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename, cachedData });
  compiled.push({ script, cachePath, cachedBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
  const module = { exports: {} };
  modules.set(id, module);
  (script.runInThisContext() as Wrapper)(module, module.exports, load, filename);
  return module.exports;
}

/**
 * A cache holds the functions that had run when it was saved. A chunk without one shows a new kind of run, such as
 * the first turn after only `--help`, so the others are brought up to date too.
 */
export function saveCaches(): void {
  if (compiled.every(({ cachedBytes }) => cachedBytes > 0)) return;
  try {
    mkdirSync(cacheDir, { recursive: true, mode: 0o700 });
    for (const { script, cachePath, cachedBytes } of compiled) {
      const cache = script.createCachedData();
      if (cache.length <= cachedBytes) continue;
      const checksum = Buffer.alloc(CHECKSUM_BYTES);
      checksum.writeUInt32LE(crc32(cache));
      writeFileSync(`${cachePath}.${process.pid}`, Buffer.concat([cache, checksum]));
      renameSync(`${cachePath}.${process.pid}`, cachePath);
    }
  } catch {
    // Without a cache the next start is only slower.
  }
}
