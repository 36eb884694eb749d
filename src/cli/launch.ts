import { accessSync, constants, mkdirSync, openSync, readFileSync, readSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

// Loads the bundle's chunks through V8's code cache, which Node 20 does not do by itself.

type Module = { exports: unknown };
type Wrapper = (module: Module, exports: unknown, load: (id: string) => unknown, filename: string) => void;

/** A script holds the wrappers of one or more chunks. Its name holds a hash of its text. */
type ScriptPlace = [name: string, offset: number, length: number];

/** The file that holds all scripts. With one each, Linux would stall the start to enlarge its table of open files. */
declare const BUNDLE: string;
/** By what `require` calls a chunk. */
declare const CHUNKS: Record<string, ScriptPlace>;

/** Opened at once, since an upgrade may remove it before a chunk is first needed. */
const bundle = openSync(join(__dirname, BUNDLE), 'r');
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

function compile([name, offset, length]: ScriptPlace): Record<string, Wrapper> {
  const cachePath = join(cacheDir, `${name}.v8`);
  const cachedData = readCache(cachePath);
  const source = Buffer.allocUnsafeSlow(length);
  readSync(bundle, source, 0, length, offset);
  const script = new Script(source.toString('latin1'), { filename: join(__dirname, name), cachedData });
  compiled.push({ script, cachePath, cachedBytes: script.cachedDataRejected ? 0 : (cachedData?.length ?? 0) });
  return script.runInThisContext() as Record<string, Wrapper>;
}

export function load(id: string): unknown {
  const place = CHUNKS[id];
  if (place === undefined) return require(id);
  const loaded = modules.get(id);
  if (loaded) return loaded.exports;
  if (!wrappers[id]) Object.assign(wrappers, compile(place));
  const module = { exports: {} };
  modules.set(id, module);
  (wrappers[id] as Wrapper)(module, module.exports, load, join(__dirname, BUNDLE));
  return module.exports;
}

/**
 * A cache holds the functions that had run when it was saved. A script without one shows a new kind of run, such as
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
