import { accessSync, constants, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

// Loads the bundle's chunks through V8's code cache, which Node 20 does not do by itself.

type Module = { exports: unknown };
type Wrapper = (module: Module, exports: unknown, load: (id: string) => unknown, filename: string) => void;

/** Each chunk's file, by what `require` calls the chunk. */
declare const CHUNKS: Record<string, string>;

/** Opened at once, since an upgrade may remove a chunk's name before the chunk is first needed. */
const files = new Map([...new Set(Object.values(CHUNKS))].map((name) => [name, openSync(`${__dirname}/${name}`, 'r')]));
const wrappers: Record<string, Wrapper> = {};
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

/** A file holds the wrappers of one or more chunks. */
function compile(name: string): Record<string, Wrapper> {
  // The name holds a hash of the content, so a cache is never stale.
  const cachePath = join(cacheDir, `${name}.v8`);
  const cachedData = readCache(cachePath);
  const source = readFileSync(files.get(name) as number, 'latin1');
  const script = new Script(source, { filename: join(__dirname, name), cachedData });
  compiled.push({ script, cachePath, cachedBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
  return script.runInThisContext() as Record<string, Wrapper>;
}

export function load(id: string): unknown {
  const name = CHUNKS[id];
  if (name === undefined) return require(id);
  const loaded = modules.get(id);
  if (loaded) return loaded.exports;
  if (!wrappers[id]) Object.assign(wrappers, compile(name));
  const module = { exports: {} };
  modules.set(id, module);
  (wrappers[id] as Wrapper)(module, module.exports, load, `${__dirname}/${name}`);
  return module.exports;
}

/**
 * A cache holds the functions that had run when it was saved. A file without one shows a new kind of run, such as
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
