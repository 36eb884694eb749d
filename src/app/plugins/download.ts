import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { readJsonFile } from '../../config/json-file.ts';
import { maskInText } from '../../config/secrets.ts';
import { messageOf } from '../../core/errors.ts';
import { MB } from '../../core/size.ts';
import { bodyUpTo, fullFetch, isLoopback } from '../../host/fetch.ts';
import { isDirectory, isInside, realPath } from '../../host/files.ts';
import { git } from '../../host/git.ts';
import { type ProcessExit, runProcess } from '../../host/process.ts';

/** Where a marketplace or a plugin comes from. `source` names the kind. */
export type Source = { source: string } & Partial<
  Record<'path' | 'repo' | 'url' | 'ref' | 'sha' | 'sha256' | 'package' | 'version' | 'registry' | 'command', string>
>;

export interface Access {
  env: Record<string, string>;
  signal: AbortSignal;
  warn(text: string): void;
}

const MAX_MEGABYTES = 512;
const GIT_URL = /^((https?|ssh|git|file):\/\/|\w[\w.-]*@[\w.-]+:)/;
export const GITHUB_REPO = /^\w[\w.-]*\/[\w.-]+$/;

export function gitUrlOf({ repo, url = repo ?? '' }: Source): string {
  return GITHUB_REPO.test(url) ? `https://github.com/${url.replace(/\.git$/, '')}.git` : url;
}

/** Checks one commit out in the empty `folder`, with its submodules, and resolves to its id. */
export async function fetchCommit(source: Source, folder: string, { warn, ...access }: Access): Promise<string> {
  const url = gitUrlOf(source);
  const wanted = source.sha ?? source.ref ?? 'HEAD';
  if (!GIT_URL.test(url)) throw new Error(`"${maskInText(url)}" is not the URL of a git repository.`);
  if (!/^\w[\w./@+-]*$/.test(wanted)) throw new Error(`"${wanted}" is not a branch, tag or commit.`);
  // The repository is new, so the only settings and hooks in it are the user's own.
  const repository = { root: folder, trusted: true, ...access };
  try {
    await git(repository, ['init', '--quiet']);
    await git(repository, ['fetch', '--quiet', '--depth=1', url, wanted]);
    await git(repository, ['checkout', '--quiet', '--detach', 'FETCH_HEAD']);
  } catch (error) {
    throw new Error(maskInText(`Cannot fetch ${wanted} of ${url}: ${messageOf(error).trim()}`));
  }
  if (existsSync(join(folder, '.gitmodules'))) {
    // A submodule's URL may be relative to this one.
    await git(repository, ['remote', 'add', 'origin', url]);
    const part = (source.source === 'git-subdir' && source.path) || '.';
    await git(repository, ['submodule', '--quiet', 'update', '--init', '--recursive', '--depth=1', '--', part]).catch(
      (error: unknown) => {
        access.signal.throwIfAborted();
        warn(maskInText(`A submodule of ${url} is left out: ${messageOf(error).trim()}`));
      },
    );
  }
  return (await git(repository, ['rev-parse', 'HEAD'])).trim();
}

export async function download(url: string, { env, signal }: Access): Promise<Buffer> {
  const refuse = (cause: string): never => {
    throw new Error(maskInText(`Cannot download ${url}: ${cause}.`));
  };
  const isSafe = (place: string): boolean =>
    URL.canParse(place) && (place.startsWith('https:') || isLoopback(new URL(place)));
  if (!isSafe(url)) refuse('it must be an https URL');
  const response = await fullFetch(env)(url, { signal }).catch((error: Error) =>
    refuse(messageOf(error.cause ?? error)),
  );
  if (!isSafe(response.url)) refuse('it leads to a URL without https');
  if (!response.ok) refuse(`the server answered ${response.status}`);
  return (await bodyUpTo(response, MAX_MEGABYTES * MB)) ?? refuse(`it is over ${MAX_MEGABYTES} MB`);
}

/** Resolves to the plugin's folder inside `folder`. */
export async function fetchArchive({ url = '', sha256 }: Source, folder: string, access: Access): Promise<string> {
  const bytes = await download(url, access);
  const digest = createHash('sha256').update(bytes).digest('hex');
  if (sha256 && sha256.toLowerCase() !== digest) {
    throw new Error(`The archive's SHA-256 is ${digest}, and its marketplace expects ${sha256}.`);
  }
  const into = join(folder, 'unpacked');
  if (bytes.toString('latin1', 0, 2) === 'PK') await unzip(bytes, into);
  else {
    writeFileSync(join(folder, 'archive'), bytes);
    await untar(join(folder, 'archive'), into);
  }
  const [only = '', other] = readdirSync(into).filter((name) => name !== '__MACOSX');
  const isWrapped = !other && !/^(\.|(skills|commands|agents|hooks)$)/.test(only) && isDirectory(join(into, only));
  return isWrapped ? pathInside(into, only) : into;
}

/** No install script runs, of the package or of its dependencies. */
export async function fetchPackage(source: Source, folder: string, { env, signal }: Access): Promise<string> {
  const { package: name = '', version = 'latest', registry } = source;
  if (!/^(@[\w.-]+\/)?\w[\w.-]*$/.test(name) || /[:/]|^\./.test(version)) {
    throw new Error(`${name}@${version} is not the name and version of an npm package.`);
  }
  const npm = async (cwd: string, ...args: string[]): Promise<string> => {
    const flags = ['--ignore-scripts', '--loglevel=error', ...(registry ? [`--registry=${registry}`] : [])];
    return lastLineOf(`npm ${args[0]}`, await runProcess('npm', [...args, ...flags], { cwd, env, signal }));
  };
  await untar(join(folder, await npm(folder, 'pack', `${name}@${version}`)), join(folder, 'unpacked'), 1);
  const root = join(folder, 'unpacked');
  if (readJsonFile(join(root, 'package.json'))?.dependencies) {
    await npm(root, 'install', '--omit=dev', '--no-audit', '--no-fund', '--git=false');
  }
  return root;
}

export function lastLineOf(what: string, { code, stdout, stderr }: ProcessExit): string {
  if (code !== 0) throw new Error(maskInText(`${what} ended with ${code}: ${stderr.trim()}`));
  return stdout.trim().split('\n').at(-1) ?? '';
}

/** Makes a check for each entry of one archive. */
function entryCheck(into: string): (name: string, size: number) => true {
  mkdirSync(into);
  let total = 0;
  return (name, size) => {
    if (isAbsolute(name) || name.split(/[/\\]/).includes('..')) throw leadsOut(name);
    if ((total += size) > MAX_MEGABYTES * MB) throw new Error(`The archive holds over ${MAX_MEGABYTES} MB.`);
    return true;
  };
}

async function unzip(bytes: Buffer, into: string): Promise<void> {
  const { unzipSync } = await import('fflate');
  const check = entryCheck(into);
  const files = unzipSync(bytes, {
    filter: ({ name, originalSize }) => check(name, originalSize) && !name.endsWith('/'),
  });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(into, name)), { recursive: true });
    // The library does not tell a file's mode.
    const isProgram = /(^|\/)bin\//.test(name) || Buffer.from(content.subarray(0, 2)).toString() === '#!';
    writeFileSync(join(into, name), content, { mode: isProgram ? 0o755 : 0o644 });
  }
}

async function untar(file: string, into: string, strip = 0): Promise<void> {
  const { extract, list } = await import('tar');
  const check = entryCheck(into);
  list({ file, sync: true, strict: true, onReadEntry: ({ path, size }) => check(path, size) });
  extract({ file, sync: true, strict: true, strip, cwd: into, preserveOwner: false });
}

function leadsOut(name: string): Error {
  return new Error(`${name} leads out of its folder, so it is refused.`);
}

/** Follows links too. */
export function pathInside(folder: string, name: string): string {
  const path = realPath(resolve(folder, name));
  if (!isInside(realPath(folder), path)) throw leadsOut(name);
  if (!existsSync(path)) throw new Error(`Its source holds no ${name}.`);
  return path;
}

/** A link within `root` stays a link. One to elsewhere in `bound`, such as a shared skill, becomes a copy. */
export function copyPlugin(root: string, target: string, bound: string): void {
  const copy = (from: string, to: string, parents: string[]): void => {
    const real = realPath(from);
    if (!isInside(bound, real)) throw leadsOut(`The link ${relative(root, from)}`);
    if (lstatSync(from).isSymbolicLink() && isInside(root, real)) {
      if (existsSync(real)) symlinkSync(relative(dirname(to), join(target, relative(root, real))) || '.', to);
    } else if (statSync(real).isFile()) copyFileSync(real, to);
    else if (isDirectory(real) && !parents.includes(real)) {
      mkdirSync(to);
      for (const name of readdirSync(real))
        if (name !== '.git') copy(join(real, name), join(to, name), [...parents, real]);
    }
  };
  copy(root, target, []);
}
