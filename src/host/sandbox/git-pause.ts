import { chmodSync, closeSync, existsSync, ftruncateSync, openSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { isInsideAny, realPath, stampOf, statOf } from '../files.ts';
import { shortHash } from '../hash.ts';
import { writePrivate } from '../private-files.ts';
import { systemProgram, type View } from './bubblewrap.ts';
import { CHECKS_OUT } from './git-trace.ts';

// A command may commit straight after a checkout. So git waits, before and after one, until we have caught up with it.

const POLL_MS = 10;
/** A smaller `git` is a script, which starts another. */
const MIN_PROGRAM_BYTES = 100_000;
/** From its own folder, those in which git looks for itself when it runs an alias or a rebase's commands. */
const EXEC_PATHS = ['.', '../lib/git-core', '../libexec/git-core'];

/**
 * These would delete or clone first, and then fail at a read-only part. The last words of the error bring the model the
 * note on a blocked write.
 */
const refusalFor = (
  git: string,
): string => `refuse() { echo "fatal: git $1 changed nothing, since it would stop halfway at $2: Read-only file system" >&2; exit 128; }
check() {
  # Past git's own options, and then without any flag.
  while :; do case $1 in -C) cd "\${2:-.}" && shift 2 || return 0 ;; -c) shift 2 ;; -?*) shift ;; *) break ;; esac; done 2>/dev/null
  for word; do shift; case $word in -*) ;; *) set -- "$@" "$word" ;; esac; done
  action="$1 $2" target=$3
  case $action in
    'worktree remove') ${git} worktree list --porcelain | while read -r key tree; do
      [ "$key" = worktree ] && [ -f "$tree/.git" ] && [ ! -w "$tree/.git" ] || continue
      [ "$tree" -ef "$target" ] || [ "\${tree%/"$target"}" != "$tree" ] && refuse "$action" "$tree/.git"
    done; [ $? != 128 ] ;;
    'submodule add' | 'submodule deinit' | 'submodule absorbgitdirs') config=$(${git} rev-parse --git-path config 2>/dev/null)
      [ ! -e "$config" ] || [ -w "$config" ] || refuse "$action" "$config" ;;
    'submodule update') shut=$(${git} submodule -q foreach '[ ! -f .git ] || [ -w .git ] || echo "$displaypath"' 2>/dev/null)
      [ -z "$shut" ] || refuse "$action" "the settings of $(echo $shut)" ;;
  esac
}
case " $* " in *' worktree '* | *' submodule '*) (check "$@") || exit 128 ;; esac`;

/** A git that a git command has started must not wait, since its parent is not done with the index. */
const scriptFor = (git: string): string => `#!/bin/sh
case \${0##*/} in git-*) set -- "\${0##*/git-}" "$@" ;; esac
${refusalFor(git)}
pause() {
  [ -n "$GIT_TRACE2_EVENT" ] && [ -e "$GIT_TRACE2_EVENT.open" ] && echo >> "$GIT_TRACE2_EVENT.paused" || return
  while [ -e "$GIT_TRACE2_EVENT.open" ] && [ -e "$GIT_TRACE2_EVENT.paused" ]; do ${systemProgram('sleep')} 0.005; done
}
run() { ${git} "$@"; set -- $?; pause; exit $1; }
case $GIT_TRACE2_PARENT_NAME in
  '' | _run_*_) for git_word; do
    case $git_word in
      pull|${CHECKS_OUT.join('|')}) pause; run "$@" ;;
      add) [ -s "$GIT_TRACE2_EVENT.open" ] && run "$@" ;;
    esac
  done ;;
  *rebase) case $1 in add | commit) pause ;; esac ;;
esac
exec ${git} "$@"
`;

/** The stand-ins that put the script in git's own place. On the PATH, builds would record where it lies. */
export function pausingGit({ confinement, covers }: View, path = ''): [path: string, file: string][] {
  const { writable, hidden, denied } = confinement;
  const first = path.split(':').find((folder) => folder.startsWith('/') && existsSync(join(folder, 'git')));
  const isProgram = (file: string): boolean =>
    basename(file) === 'git' &&
    (statOf(file)?.size ?? 0) > MIN_PROGRAM_BYTES &&
    !isInsideAny([...writable, ...hidden, ...denied], file);
  const programs = [first && join(first, 'git'), systemProgram('git')].flatMap((file) => (file ? realPath(file) : []));
  return [...new Set(programs)].filter(isProgram).flatMap((program, at): [string, string][] => {
    const moved = `/dev/git-${at}/git`;
    const script = join(covers, shortHash(scriptFor(moved)));
    if (!((statOf(script)?.mode ?? 0) & 0o100)) {
      writePrivate(script, scriptFor(moved));
      chmodSync(script, 0o700);
    }
    const places = EXEC_PATHS.map((folder) => join(program, '..', folder, 'git')).filter(isProgram);
    return [[moved, program], ...places.map((place): [string, string] => [place, script])];
  });
}

/**
 * Runs `catchUp` whenever a git that writes to `trace` waits, until the returned function is called. While
 * `followsAdd`, git also waits after it has staged files.
 */
export function answerPauses(trace: string, catchUp: () => Promise<void>, followsAdd: () => boolean): () => void {
  const [open, paused] = [`${trace}.open`, `${trace}.paused`];
  const remove = (path: string): void => attempt(() => rmSync(path, { force: true }));
  // Kept open, since the command could put a link in its place.
  const marker = openSync(open, 'wx');
  const tell = (): void => ftruncateSync(marker, Number(followsAdd()));
  let isWaiting = true;
  const answer = async (): Promise<void> => {
    const stamp = stampOf(paused);
    await catchUp().catch(() => {});
    if (!isWaiting) return;
    tell();
    // Another git may have come to wait meanwhile.
    if (stampOf(paused) === stamp) remove(paused);
    timer.refresh();
  };
  const timer = setTimeout(() => void (statOf(paused) ? answer() : timer.refresh()), POLL_MS).unref();
  tell();
  return () => {
    isWaiting = false;
    clearTimeout(timer);
    closeSync(marker);
    [open, paused].forEach(remove);
  };
}
