import { existsSync } from 'node:fs';
import { basename, isAbsolute, resolve } from 'node:path';
import { shellQuoted } from '../../core/text.ts';
import type { Workspace } from '../../core/tool.ts';
import { withGitSettings } from '../../host/git.ts';

const NON_INTERACTIVE = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: undefined,
  GIT_SEQUENCE_EDITOR: undefined,
  GIT_TERMINAL_PROMPT: '0',
  // gpg's agent would open our terminal for a passphrase, and share the keys with the input box.
  // It has no terminal of its own, so with this one it fails at once. Unset, it would use the one it was started on.
  GPG_TTY: '/dev/tty',
  // With it, `cd` could go somewhere other than the folder that was judged.
  CDPATH: undefined,
};

/** As git settings they beat the user's files, and give way to the command's own `-c` or variable. */
const GIT_EDITORS = {
  'core.editor': 'true',
  'sequence.editor': `edit() { eval "$(git var GIT_EDITOR)" '"$@"'; }; edit`,
};

/** No other shell may be chosen, since rules are checked against bash's grammar. */
export function chosenBash({ CLAUDE_CODE_SHELL: shell = '' }: NodeJS.ProcessEnv): string | undefined {
  return isAbsolute(shell) && /^bash[\d.-]*$/.test(basename(shell)) && existsSync(shell) ? shell : undefined;
}

export function shellNotices(env: Workspace['env']): string[] {
  const shell = env.CLAUDE_CODE_SHELL;
  if (!shell || shell === 'bash' || chosenBash(env)) return [];
  return [`CLAUDE_CODE_SHELL (${shell}) is not the full path of a bash, so commands run in the bash on your PATH.`];
}

/**
 * The command comes through stdin, so it has no limit of length and `pkill -f` cannot find it in its own shell.
 * Its two streams are merged to keep their order, which frees stderr (as 9) for `lastStep` to report on.
 */
export function launchOf(
  command: string,
  cwd: string,
  lastStep: string,
  { env, cwd: start }: Workspace,
): { script: string; input: string; env: Record<string, string | undefined> } {
  const { CLAUDE_ENV_FILE: envFile, CLAUDE_CODE_SHELL_PREFIX: wrapper } = env;
  const read = `LC_ALL=C IFS= read -r -d '' __command || exit`;
  const steps = [
    'exec </dev/null 9>&2 2>&1',
    ...(envFile
      ? [`source ${shellQuoted(resolve(start, envFile))} 9>&-`, `builtin cd ${shellQuoted(cwd)} || exit`]
      : []),
    'eval "$__command" 9>&-',
    `{ __status=$?; set +x; ${lastStep}; } 2>/dev/null`,
    'exit $__status',
  ].join('; ');
  return {
    // A wrapper takes one shell line.
    script: `${read}; ${wrapper ? `exec ${wrapper} "$__command"` : steps}`,
    input: wrapper ? `__command=${shellQuoted(command)}; ${steps}\0` : `${command}\0`,
    env: { ...env, ...NON_INTERACTIVE, ...withGitSettings(env, GIT_EDITORS), PWD: cwd },
  };
}
