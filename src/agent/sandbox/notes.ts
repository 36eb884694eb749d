import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import say from '../../../prompts/sandbox.md';
import { expandHome } from '../../config/places.ts';
import type { Confinement } from '../../core/sandbox.ts';
import { isInside, isInsideAny, realPath } from '../../host/files.ts';
import { type Gap, whyUnsaved } from '../../rewind/gaps.ts';

export interface Outcome {
  command: string;
  output: string;
  hasFailed: boolean;
  /** It is known to only read, so an error message in its output is the text of some file. */
  readOnly: boolean;
  confinement: Confinement;
  /** Read-only for their hard links. */
  shared: string[];
  /** Read-only because a rewind could not restore them. */
  gaps: Gap[];
  /** The programs that it has put in the sandbox's own caches. */
  installed: string[];
  shown(this: void, path: string): string;
  /** Whether it will be writable for the next command. */
  unlink(path: string): boolean;
  /** By a command's pattern, the paths whose blocks are not worth a note. */
  ignored: Record<string, string[]>;
  home: string;
  hiddenVariables: string[];
  remedy: string;
  /** Where the host has what commands see at a path. */
  locate(path: string): string;
  portsOutOfReach(): Promise<number[]>;
}

const WRITE = /[:\]] read-only file system|\bEROFS\b|: Device or resource busy|\bEBUSY\b|could not write config file/i;
const MISSING = /No such file|ENOENT/i;
const MAKES = /\b(writ(e|ing)|creat(e|ing)|sav(e|ing)|mkdir)\b/i;
const PATHS = /\/[^\s'"`:;|&)]+/g;
const MAX_NAMED = 3;
const NO_NETWORK =
  /Could not resolve host|Temporary failure in name resolution|\bEAI_AGAIN\b|Network is unreachable|\bENETUNREACH\b|UnknownHostException/i;
const REFUSED = /ECONNREFUSED|Connection refused|(Failed|Could not|Couldn't|Can't) connect/i;
const NO_SOCKET = /docker\.sock|connect to the Docker|connection to your authentication agent|\.s\.PGSQL|mysqld\.sock/i;
const NO_LOGIN =
  /could not read Username|failed to sign the data|Unable to locate credentials|\bENEEDAUTH\b|\bE401\b|no new privileges/i;

/** What the sandbox has blocked, as far as the command and its output show it. */
export async function blockedNotes(whole: Outcome): Promise<string[]> {
  const outcome = withoutIgnored(whole);
  const { command, output, readOnly, remedy } = outcome;
  const unstaged = /^error: unable to index file '(.+)'$/m.exec(output)?.[1];
  if (unstaged && outcome.confinement.denied.some((path) => path.endsWith(`/${unstaged}`)))
    return [say('unstaged', { path: unstaged })];
  const what = hiddenThing(outcome);
  const notes = what ? [say('hidden', { what, remedy })] : [];
  if (readOnly) return notes;
  const unmade = what ? undefined : unmadePath(outcome);
  if (WRITE.test(output)) notes.push(writeNote(outcome));
  else if (unmade) notes.push(say('unmade', { path: unmade, remedy }));
  if (outcome.installed.length > 0) notes.push(say('installed', { paths: outcome.installed.join(', ') }));
  if (NO_NETWORK.test(output)) notes.push(say('network', { remedy }));
  const ports = REFUSED.test(output) ? await outcome.portsOutOfReach() : [];
  const port = ports.find((one) => new RegExp(`(:|port |[/,] ?)${one}\\b`).test(`${output} ${command}`));
  return port ? [...notes, say('port', { port, remedy })] : notes;
}

function withoutIgnored(outcome: Outcome): Outcome {
  const { command, output, ignored, home } = outcome;
  const paths = Object.entries(ignored).flatMap(([pattern, list]) =>
    pattern === '*' || command.includes(pattern) ? list : [],
  );
  const spellings = paths.flatMap((path) => [path, expandHome(home, path)]);
  const isKept = (text: string): boolean => !spellings.some((path) => text.includes(path));
  return {
    ...outcome,
    command: command.split(' ').filter(isKept).join(' '),
    output: output.split('\n').filter(isKept).join('\n'),
  };
}

function writeNote({ output, shared, gaps, shown, unlink, remedy }: Outcome): string {
  const errors = output.split('\n').filter((line) => WRITE.test(line));
  const linked = shared.find((path) => errors.some((line) => line.includes(shown(path))));
  if (linked) return unlink(linked) ? say('unlinked') : say('shared', { path: shown(linked), remedy });
  // The command may have been in another folder.
  const names = new Set(errors.flatMap((line) => line.split(/[\s/'"`‘’:]+/)));
  const isNamed = ({ path }: Gap): boolean =>
    basename(path)
      .split(' ')
      .every((name) => names.has(name));
  const unsaved = gaps.filter((gap) => !gap.path.endsWith('/.git') && isNamed(gap));
  const [first] = unsaved;
  if (!first) return say('write', { remedy });
  const paths = unsaved.filter((gap) => whyUnsaved(gap) === whyUnsaved(first)).map(({ path }) => shown(path));
  return say('unsaved', { paths: paths.slice(0, MAX_NAMED).join(', '), why: whyUnsaved(first), remedy });
}

/** A program that does not report its failed `mkdir` then misses the folder. */
function unmadePath({ output, confinement, home }: Outcome): string | undefined {
  const errors = output.split('\n').filter((line) => MISSING.test(line) && MAKES.test(line.replace(PATHS, '')));
  const isOpen = (path: string): boolean => isInsideAny(confinement.writable, realPath(path));
  return errors
    .flatMap((line) => line.match(/(?<=^|[\s'"‘])\/[^\s'"`’:]+/g) ?? [])
    .find(
      (path) =>
        !existsSync(path) &&
        !isOpen(path) &&
        !isInsideAny(confinement.hidden, path) &&
        (isInside(home, path) || !isInside('/tmp', path)),
    );
}

function hiddenThing(outcome: Outcome): string | undefined {
  const { command, output, hasFailed, confinement, home, hiddenVariables, locate } = outcome;
  const errors = output.split('\n').filter((line) => /No such file|ENOENT|Permission denied|EACCES/i.test(line));
  const text = [command.replace(/~(?=\/)|\$\{?HOME\}?/g, () => home), ...errors].join('\n');
  const paths: string[] = text.match(PATHS) ?? [];
  const isIn = (folders: string[], path: string): boolean => folders.some((one) => `${path}/`.startsWith(`${one}/`));
  const isHidden = (path: string): boolean =>
    !isIn([...confinement.visible, ...confinement.writable], path) &&
    isIn(confinement.hidden, path) &&
    existsSync(path);
  const isHostsTemp = (path: string): boolean => errors.length > 0 && existsSync(path) && !existsSync(locate(path));
  const variable = hiddenVariables.find(
    (name) => new RegExp(`\\$\\{?${name}\\b`).test(command) || (hasFailed && output.includes(name)),
  );
  return (
    paths.find((path) => isHidden(path) || isHostsTemp(path)) ??
    confinement.denied.find((path) => errors.some((line) => line.includes(basename(path)))) ??
    (variable && `the variable ${variable}`) ??
    (hasFailed && (NO_SOCKET.test(output) || NO_LOGIN.test(output)) ? "the user's credentials and sockets" : undefined)
  );
}
