import { chmodSync, existsSync, lstatSync, readFileSync, truncateSync, utimesSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import type { Confinement, IndexEntry, Launch } from '../../core/sandbox.ts';
import { foldersDownTo, isDirectory, isInside, isInsideAny, readText, realPath } from '../files.ts';
import { shortHash } from '../hash.ts';
import { writePrivate } from '../private-files.ts';

/** No command can write to these, which does not hold for all of the PATH. */
const SYSTEM_FOLDERS = ['/usr/bin', '/bin', '/usr/local/bin', '/run/current-system/sw/bin'];

export function systemProgram(name: string): string | undefined {
  return SYSTEM_FOLDERS.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

export interface View {
  confinement: Confinement;
  home: string;
  /** What commands see as /tmp. */
  temp: string;
  /** Holds the files that are laid over hidden ones. */
  covers: string;
  /** As it was written. */
  command?: string;
  /** More folders of the sandbox's own, each after the place where commands see it. */
  laid?: [path: string, own: string][];
  /** Files that show another file. */
  standIns?: [path: string, file: string][];
}

type Mount = [path: string, ...args: string[]];

/** The arguments with which bwrap gives a program its view of the files. */
export function viewArguments(view: View, { file, args, cwd, env }: Launch): string[] {
  const { confinement, home, temp } = view;
  const replaced = ['/tmp', ...(confinement.allowsSockets ? [] : ['/run'])];
  const bind = (flag: string) => (path: string) => [path, flag, path, path] as Mount;
  const needed = [home, realPath(home), ...programFolders(env.PATH, confinement.folders)].filter((path) =>
    replaced.some((folder) => path !== folder && isInside(folder, path)),
  );
  const opensAll = confinement.writable.includes('/');
  const writable = confinement.writable.filter((path) => path !== '/');
  const exposed = [...confinement.visible, ...writable];
  const covered = [
    ...confinement.hidden,
    ...(confinement.allowsSockets ? [] : hostSockets(env, [...needed, ...exposed])),
  ];
  const laid = [['/tmp', temp] as const, ...(view.laid ?? [])];
  const mounts: Mount[] = [
    ...laid.map(([path, own]): Mount => [path, '--bind', own, path]),
    ...replaced.slice(1).map((path): Mount => [path, '--tmpfs', path]),
    ...[...new Set(needed)].map(bind(opensAll ? '--bind-try' : '--ro-bind-try')),
    ...[...new Set(confinement.visible)].map(bind('--ro-bind-try')),
    ...writable.map(bind('--bind-try')),
    ...confinement.readOnly.map(bind('--ro-bind-try')),
    ...[...(confinement.texts ?? [])].map(([path, text]) => withText(view.covers, path, text)),
    ...(view.standIns ?? []).map(([path, file]): Mount => [path, '--ro-bind-try', file, path]),
    ...covered.map((path) => coverFor(view, path, '0755')),
    ...confinement.denied.map((path) =>
      coverFor(view, path, exposed.some((one) => isInside(path, one)) ? '0111' : '0000'),
    ),
  ];
  for (const [path] of mounts) for (const [place, own] of laid) requireNoLink(own, place, path);
  return [
    ...`--unshare-user --uid ${process.getuid?.()} --gid ${process.getgid?.()} --unshare-ipc --cap-drop ALL`.split(' '),
    opensAll ? '--bind' : '--ro-bind',
    '/',
    '/',
    // No mount point can be renamed. The writable folders then cover these, so that files still move in and out.
    ...foldersAbove(confinement.fixed, writable).flatMap((path) => ['--ro-bind-try', path, path]),
    ...'--dev /dev --proc /proc'.split(' '),
    ...(confinement.allowsNamespaces ? [] : ['--disable-userns']),
    ...mounts.sort(([one], [other]) => one.split('/').length - other.split('/').length).flatMap(([, ...rest]) => rest),
    ...[...covered, ...confinement.denied].filter(isDirectory).flatMap((path) => ['--remount-ro', path]),
    '--chdir',
    cwd,
    '--',
    file,
    ...args,
  ];
}

/** As far as a command could rename them. */
function foldersAbove(paths: string[], writable: string[]): string[] {
  return [...new Set(paths.flatMap((path) => foldersDownTo(dirname(path))))].filter(
    (folder) => !writable.includes(folder) && writable.some((open) => folder.startsWith(`${open}/`)),
  );
}

/** Version managers keep their programs under /run. */
function programFolders(path: string | undefined, working: string[]): string[] {
  const folders = (path?.split(':') ?? []).filter(
    (folder) => /^\/(tmp|run)\/./.test(folder) && !isInsideAny(working, folder),
  );
  return folders.map((folder) => (/^\.?bin$/.test(basename(folder)) ? dirname(folder) : folder));
}

/** An older bwrap would follow a link that a command left in its own folder, and make its mount point outside. */
function requireNoLink(own: string, place: string, path: string): void {
  if (!path.startsWith(`${place}/`)) return;
  const point = join(own, path.slice(place.length));
  if (realPath(point) !== point) throw new Error(`The sandbox cannot start while a link leads to ${point}.`);
}

function coverFor({ covers, home, confinement }: View, path: string, mode: string): Mount {
  if (isDirectory(path)) return [path, '--perms', mode, '--tmpfs', path];
  if (mode !== '0755') return unreadable(covers, path, confinement.tracked?.get(path));
  const isNpm = path === realPath(join(home, '.npmrc'));
  return withText(covers, path, isNpm ? withoutTokens(attempt(() => readText(path)) ?? '') : '');
}

function withText(covers: string, path: string, text: string): Mount {
  const cover = join(covers, shortHash(text));
  if (!existsSync(cover)) writePrivate(cover, text);
  return [path, '--ro-bind', cover, path];
}

function unreadable(
  covers: string,
  path: string,
  { size = 0, seconds = 0, isExecutable }: Partial<IndexEntry> = {},
): Mount {
  const executable = isExecutable ? 0o100 : 0;
  const cover = join(covers, `denied-${size}-${seconds}-${executable}`);
  if (!existsSync(cover)) {
    writePrivate(cover, '');
    truncateSync(cover, size);
    utimesSync(cover, seconds, seconds);
    chmodSync(cover, executable);
  }
  return [path, '--ro-bind', cover, path];
}

/** Its other settings, such as the registry, must hold. Its proxy would lead past ours, to nowhere. */
function withoutTokens(npmrc: string): string {
  return npmrc
    .replace(/^[^=\n]*(_auth|token|password|key|otp|proxy)[^=\n]*=.*$/gim, '')
    .replace(/:\/\/[^/\s]*@/g, '://');
}

/** A read-only mount does not stop a connection to a socket. */
function hostSockets(env: Launch['env'], exposed: string[]): string[] {
  const listed = attempt(() => readFileSync('/proc/net/unix', 'utf8').match(/(?<= )\/.*/g)) ?? [];
  const named = [process.env, env].flatMap((one) => [one.SSH_AUTH_SOCK, one.DOCKER_HOST?.replace('unix://', '')]);
  const isSeen = (path: string): boolean => !/^\/(tmp|run|dev)\//.test(path) || isInsideAny(exposed, path);
  return [...new Set([...listed, ...named])]
    .flatMap((path) => (path?.startsWith('/') ? realPath(path) : []))
    .filter((path) => isSeen(path) && attempt(() => lstatSync(path).isSocket()));
}
