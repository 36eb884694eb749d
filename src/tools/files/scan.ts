import { basename, dirname, join, relative } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import say from '../../../prompts/tools/file-notes.md';
import { attempt } from '../../core/errors.ts';
import type { ToolContext } from '../../core/tool.ts';
import { displayPath, findRepositoryRoot, realPath } from '../../host/files.ts';
import { globMatcher } from '../../host/glob.ts';
import { runRipgrep } from '../../host/ripgrep.ts';
import { isBinary, notFound, statOrdinary } from './kind.ts';

export const TIMEOUT_MS = 60_000;
export const MAX_HITS = 100_000;
export const STOPPED = {
  full: `The search stopped at ${MAX_HITS} results`,
  late: `The search stopped after ${TIMEOUT_MS / 1000} s`,
};
const NUL_NOTICE = /^(.*): (?:binary file matches|WARNING: stopped searching binary file)/;

/** A file, with what ripgrep printed after its name. */
export interface Hit {
  path: string;
  rest: string;
}

interface Scan {
  hits: Hit[];
  /** Why there may be more. */
  shortfall?: string;
}

interface ScanRequest {
  root: string;
  args: string[];
  /** As in a `.gitignore`: one with no slash matches at any depth, and `!` excludes. */
  globs: string[];
  /** Each record is a name alone, or a name and the rest of a line. */
  records: 'names' | 'lines';
  /** Makes what is kept of a line. */
  abridge?(rest: string): string;
}

/** Runs ripgrep, and keeps only what the globs and the permission rules let through. */
export async function scan(
  { root, args, globs, records, abridge = String }: ScanRequest,
  context: ToolContext,
): Promise<Scan> {
  const { workspace, gate, signal } = context;
  const stats = statOrdinary(root);
  if (!stats) throw notFound(root, context);
  const folder = stats.isDirectory() ? root : dirname(root);
  const matches = matcherFor(globs, join(folder, '/').length, relative(workspace.cwd, folder));
  // Ripgrep follows no link below the root, so one look-up serves every result.
  const realRoot = realPath(root);
  const hits: Hit[] = [];
  const secrets: string[] = [];
  const full = new AbortController();
  const decoder = new StringDecoder();
  let unfinished = '';
  let last = { path: root, wanted: true };

  /** The root itself has been approved. */
  function isWanted(path: string): boolean {
    const real = join(realRoot, path.slice(root.length));
    if (!matches(path) || !gate.canList(path, real)) return false;
    if (gate.canRead(path, real)) return !attempt(() => isBinary(path));
    secrets.push(displayPath(workspace.cwd, path));
    return false;
  }

  function take(record: string): void {
    const notice = records === 'lines' && !record.includes('\0') && NUL_NOTICE.exec(record);
    const [path = '', rest = ''] = notice ? [notice[1], say('has-nul')] : record.split(/\0(.*)/s);
    // Skips other notices, and pieces of names that hold a newline.
    if (!path.startsWith(root) || (records === 'lines' && path === record)) return;
    if (path !== last.path) last = { path, wanted: isWanted(path) };
    if (last.wanted && hits.length < MAX_HITS) hits.push({ path, rest: abridge(rest.replace(/\r$/, '')) });
    else if (last.wanted) full.abort();
  }

  const common = ['--hidden', '--binary', '--glob=!.{git,hg,svn,jj}', '--null', '--no-messages'];
  // Inside a repository, this flag would bring in the ignore files of the folders above it.
  if (!findRepositoryRoot(folder)) common.push('--no-require-git');
  const exit = await runRipgrep([...common, ...args, '--', root], {
    cwd: folder,
    env: workspace.env,
    signal: AbortSignal.any([signal, full.signal]),
    timeoutMs: TIMEOUT_MS,
    keepBytes: 2000,
    onOutput(chunk, stream) {
      if (stream !== 'stdout') return;
      // Only the new text is searched, since a line can be many megabytes long.
      const pieces = decoder.write(chunk).split(records === 'names' ? '\0' : '\n');
      pieces[0] = unfinished + pieces[0];
      unfinished = pieces.pop() ?? '';
      pieces.forEach(take);
    },
  });
  signal.throwIfAborted();
  if (full.signal.aborted) return { hits, shortfall: STOPPED.full };
  if (exit.timedOut) return { hits, shortfall: STOPPED.late };
  if (exit.code > 1 && exit.stderr) throw new Error(exit.stderr.trim());
  if (secrets.length > 0) return { hits, shortfall: say('secrets', { names: secrets.sort().slice(0, 5).join(', ') }) };
  return { hits, shortfall: exit.code > 1 ? 'Some files could not be read' : undefined };
}

/** Ripgrep's own `--glob` would bring ignored files back. */
function matcherFor(globs: string[], folderLength: number, folderFromCwd: string): (path: string) => boolean {
  const compile = (glob: string): ((route: string) => boolean) => {
    const literal = withPlainParentheses(glob.normalize());
    const test = globMatcher(literal.replace(/^\.?\//, ''));
    return (route) => (literal.includes('/') ? test(route) : test(basename(route)));
  };
  const included = globs.filter((glob) => !glob.startsWith('!')).map(compile);
  const excluded = globs
    .filter((glob) => glob.startsWith('!'))
    .flatMap((glob) => [glob.slice(1), `${glob.includes('/') ? '' : '**/'}${glob.slice(1)}/**`].map(compile));
  // A glob with folders may be meant from the search's folder or from the agent's.
  const prefixes = folderFromCwd && !globs[0]?.startsWith('/') ? ['', `${folderFromCwd}/`] : [''];
  return (path) => {
    const fits = (test: (route: string) => boolean): boolean =>
      prefixes.some((prefix) => test((prefix + path.slice(folderLength)).normalize()));
    return (included.length === 0 || included.some(fits)) && !excluded.some(fits);
  };
}

/** Parentheses are part of folder names such as `(auth)`, unless they belong to `@(a|b)` and its like. */
export function withPlainParentheses(glob: string): string {
  return glob.replace(/(?<![?*+@!\\])\(([^()|]*)\)/g, '[(]$1[)]').replace(/\/$/, '/**');
}
