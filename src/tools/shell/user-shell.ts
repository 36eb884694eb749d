import { chmodSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isatty } from 'node:tty';
import { attempt } from '../../core/errors.ts';
import { shellQuoted } from '../../core/text.ts';
import type { ToolContext, Workspace } from '../../core/tool.ts';
import { writePrivate } from '../../host/private-files.ts';
import { runProcess } from '../../host/process.ts';
import type { TerminalLender } from '../../host/terminal-job.ts';

const TIMEOUT_MS = 5000;

/** Each prints its aliases and functions for bash, after a NUL. Completion functions start with one underscore. */
const LISTINGS: Record<string, string> = {
  bash: `printf '\\0'; shopt -p extglob; for name in $(compgen -A function -X '_[!_]*'); do declare -f "$name"; done; alias -p`,
  zsh: `printf '\\0'; for name in \${(k)functions}; do [[ $name =~ '^[[:alpha:]][[:alnum:]_-]*$' ]] &&
    print -r "function $name { \\"\\$SHELL\\" -c 'source \\"\\\${ZDOTDIR:-\\$HOME}/.zshrc\\" &>/dev/null; \\"\\$@\\"' zsh $name \\"\\$@\\"; }"
    done; alias -rL`,
};

let listing: Promise<string> | undefined;

/** Bash text that defines the aliases and functions of the user's own shell. Its start-up files are read once in a run. */
function definitionsOf({ env, cwd }: Workspace): Promise<string> {
  const shell = env.CLAUDE_CODE_SHELL || env.SHELL || 'bash';
  const script = LISTINGS[basename(shell)];
  if (!script) return Promise.resolve('');
  listing ??= runProcess(shell, ['-ic', script], { cwd, env, timeoutMs: TIMEOUT_MS }).then(
    ({ stdout, timedOut }) => (timedOut ? '' : (stdout.split('\0')[1] ?? '')),
    () => '',
  );
  return listing;
}

/**
 * gpg's agent asks for a passphrase from outside the job, so nothing would stop the job and have it lent the terminal.
 * Returns bash text that puts a `gpg` on the PATH which first writes to the terminal, and so waits until it has it.
 */
function gpgOnTerminal({ env: { GPG_TTY, PATH = '' }, outputDir }: Workspace): string | undefined {
  if (!GPG_TTY) return undefined;
  const folder = join(outputDir, 'bin');
  const variables = `GPG_TTY=${shellQuoted(GPG_TTY)} PATH=${shellQuoted(PATH)}`;
  writePrivate(join(folder, 'gpg'), `#!/bin/sh\nprintf '\\r' >/dev/tty\n${variables} exec gpg "$@"\n`);
  chmodSync(join(folder, 'gpg'), 0o700);
  return `; PATH=${shellQuoted(folder)}:$PATH`;
}

export interface UserShell {
  /** To go before the command. */
  definitions: string;
  terminal: TerminalLender | undefined;
}

export async function userShell({ workspace, ask }: ToolContext): Promise<UserShell> {
  const lender = ask && {
    lend: () => ask({ kind: 'terminal', isWanted: true }),
    takeBack: () => void ask({ kind: 'terminal', isWanted: false }),
  };
  // Evaluated apart, so that a definition that bash cannot read does not stop the command.
  const defined = shellQuoted(await definitionsOf(workspace));
  const terminal = isatty(0) ? lender : undefined;
  // The command is lent the terminal only once it reads from it.
  const input = terminal ? `; exec </dev/tty${attempt(() => gpgOnTerminal(workspace)) ?? ''}` : '';
  return { definitions: `shopt -s expand_aliases; eval ${defined} 2>/dev/null${input}\n`, terminal };
}
