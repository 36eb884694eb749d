import { accessSync, constants, existsSync, readFileSync, readlinkSync } from 'node:fs';
import { attempt, codeOf } from '../../core/errors.ts';
import { entriesOf, statOf } from '../files.ts';
import { runProcess } from '../process.ts';
import type { Namespaces } from './namespaces.ts';

/** What running programs must no longer change, and what they must no longer open. */
export interface LateMounts {
  readOnly: string[];
  closed: string[];
}

/** The script has the holder's rights in a command's view, so it runs nothing from a folder that the command can write. */
const RUN = { cwd: '/', env: { PATH: '/usr/bin:/bin' }, timeoutMs: 10_000 };
/**
 * Takes pairs of a kind and a path. A path is opened once, or a swapped link could have one folder laid over another.
 * Without `nosuid` and `nodev`, which bwrap has set, the kernel refuses `ro`.
 */
const MOUNT = `add() { mount -n -i -c "$@" || failed=1; }
closed=ro,nosuid,nodev
while [ $# -gt 0 ]; do
  if [ "$1" = readOnly ]; then
    add --rbind /proc/self/fd/3 /proc/self/fd/3 3<"$2" && add -o remount,bind,$closed none "$2" || failed=1
  elif [ -d "$2" ]; then add -t tmpfs -o $closed,mode=0 tmpfs "$2"
  else add --bind -o $closed /dev/null "$2"; fi
  shift 2
done
exit \${failed:-0}`;

export interface Added {
  /** The paths for which it could not be done. */
  failed: string[];
  /** False when a process has ended meanwhile, so that a view may have been missed. */
  isSure: boolean;
}

/**
 * A command's mounts are made at its start, and one falls away when the user's editor replaces the file. This adds what
 * the running commands lack.
 */
export async function addMounts(namespaces: Namespaces, wanted: LateMounts): Promise<Added> {
  const { proc, nsenter } = namespaces;
  const added: Added = { failed: [], isSure: true };
  // That of the holder is for no command.
  const done = new Set([readlinkSync(`${proc}/1/ns/mnt`)]);
  // The oldest is the least likely to end.
  const pids = entriesOf(proc).flatMap(({ name }) => Number(name) || []);
  for (const process of pids.sort((one, other) => one - other).map((pid) => `${proc}/${pid}`)) {
    const view = viewOf(process);
    if (view && done.has(view)) continue;
    const pairs = view ? lacking(process, wanted) : [];
    const args = [...namespaces.joining('-p', `--mount=${process}/ns/mnt`), '/bin/sh', '-c', MOUNT, 'sh'];
    const hasFailed = pairs.length > 0 && (await runProcess(nsenter, [...args, ...pairs.flat()], RUN)).code !== 0;
    const left = hasFailed ? lacking(process, wanted, pairs).map(([, path]) => path) : [];
    if (view && viewOf(process) === view) {
      done.add(view);
      added.failed.push(...left);
    } else added.isSure = false;
  }
  return added;
}

/** Undefined for a process that has ended, and while bwrap builds the view, which it does with capabilities. */
function viewOf(process: string): string | undefined {
  const isBuilt = attempt(() => /^CapEff:\s0+$/m.test(readFileSync(`${process}/status`, 'utf8')));
  return isBuilt ? attempt(() => readlinkSync(`${process}/ns/mnt`)) : undefined;
}

/** A mount that a command has had from its start is meant as it is. One that was `tried` may have stayed writable. */
function lacking(
  process: string,
  { readOnly, closed }: LateMounts,
  tried: string[][] = [],
): [kind: string, path: string][] {
  const lines = attempt(() => readFileSync(`${process}/mountinfo`, 'utf8').split('\n')) ?? [];
  const unescaped = (field = ''): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  const mounted = new Set(lines.map((line) => unescaped(line.split(' ')[4])));
  for (const [, path] of tried) mounted.delete(path ?? '');
  const isOpen = (path: string): boolean => {
    const [outside, inside] = [statOf(path), statOf(`${process}/root${path}`)];
    return Boolean(outside && inside && outside.dev === inside.dev && outside.ino === inside.ino);
  };
  const isWritable = (path: string): boolean => !mounted.has(path) && mayBeWritten(`${process}/root${path}`);
  return [
    ...closed.filter(isOpen).map((path): [string, string] => ['closed', path]),
    ...readOnly
      .filter((path) => !closed.includes(path) && isWritable(path))
      .map((path): [string, string] => ['readOnly', path]),
  ];
}

/** A mode that forbids it can be changed. */
function mayBeWritten(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch (error) {
    return codeOf(error) === 'EACCES' && existsSync(path);
  }
}
