import { accessSync, constants, existsSync, readFileSync, readlinkSync } from 'node:fs';
import { codeOf } from '../../core/errors.ts';
import { attempt, entriesOf, statOf } from '../files.ts';
import { runProcess } from '../process.ts';
import type { Namespaces } from './namespaces.ts';

/** What running programs must no longer change, and what they must no longer open. */
export interface LateMounts {
  readOnly: string[];
  closed: string[];
}

const TIMEOUT_MS = 10_000;
/** Takes pairs of a kind and a path. Without `nosuid` and `nodev`, which bwrap has set, the kernel refuses `ro`. */
const MOUNT = `add() { mount -n -i -o ro,nosuid,nodev "$@" || failed=1; }
while [ $# -gt 0 ]; do
  if [ "$1" = readOnly ]; then add --rbind "$2" "$2"
  elif [ -d "$2" ]; then add -t tmpfs -o mode=0 tmpfs "$2"
  else add --bind /dev/null "$2"; fi
  shift 2
done
exit \${failed:-0}`;

/**
 * A command's mounts are made at its start, and one falls away when the user's editor replaces the file. This adds what
 * the running commands lack, and resolves to the paths for which it could not.
 */
export async function addMounts(namespaces: Namespaces, wanted: LateMounts): Promise<string[]> {
  const failed: string[] = [];
  for (const process of oneForEachView(namespaces.proc)) {
    const pairs = lacking(process, wanted);
    if (pairs.length === 0) continue;
    const args = [...namespaces.joining('-p', `--mount=${process}/ns/mnt`), '/bin/sh', '-c', MOUNT, 'sh'];
    const run = { cwd: '/', env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }, timeoutMs: TIMEOUT_MS };
    const { code } = await runProcess(namespaces.nsenter, [...args, ...pairs.flat()], run);
    if (code !== 0) failed.push(...lacking(process, wanted).map(([, path]) => path));
  }
  return failed;
}

/** Not the holder's view, nor one that bwrap is still building, which it does with capabilities. */
function oneForEachView(proc: string): string[] {
  const viewOf = (process: string): string | undefined => attempt(() => readlinkSync(`${process}/ns/mnt`));
  const processes = entriesOf(proc)
    .flatMap(({ name }) => (Number(name) ? `${proc}/${name}` : []))
    .filter((process) => attempt(() => /^CapEff:\s0+$/m.test(readFileSync(`${process}/status`, 'utf8'))));
  const views = new Map(processes.reverse().map((process) => [viewOf(process), process]));
  for (const view of [undefined, viewOf(`${proc}/1`)]) views.delete(view);
  return [...views.values()];
}

function lacking(process: string, { readOnly, closed }: LateMounts): [kind: string, path: string][] {
  const lines = attempt(() => readFileSync(`${process}/mountinfo`, 'utf8').split('\n')) ?? [];
  const unescaped = (field = ''): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  const mounted = new Set(lines.map((line) => unescaped(line.split(' ')[4])));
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
