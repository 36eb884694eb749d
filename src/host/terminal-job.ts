import type { Socket } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import { attempt } from '../core/errors.ts';

/** How a front end hands the terminal over, and gets it back. */
export interface TerminalLender {
  lend(): Promise<unknown>;
  takeBack(): void;
}

/**
 * Runs "$@" as a shell runs a background job: the system stops it when it reads or writes the terminal. Only then is
 * the terminal asked for, on descriptor 3, and the job brought to the foreground. Its output comes back on 3, to be shown.
 * A program that was stopped while it changed the terminal's modes sets ours again, which `tostop` gives away.
 */
export const TERMINAL_JOB = `
exec 8>&2 2<>/dev/tty
trap : INT
stty tostop <&2
set -m
"$@" 2>&8 3>&- 8>&- &
job=$!
echo "$job" >&3
{ wait "$job"; status=$?; } 2>/dev/null
if [ "$status" -gt 128 ] && kill -0 "$job" 2>/dev/null; then
  echo wanted >&3
  IFS= read -r -d '' earlier <&3
  set +m
  modes=$(stty -g <&2)
  printf %s "$earlier" >&2
  (trap '' TTOU; exec cat) <&3 >&2 8>&- &
  disown $!
  (trap '' TTOU; sleep 0.1; case $(stty -a) in *' tostop'*) stty icrnl isig -tostop ;; esac) <&2 >/dev/null 8>&- &
  disown $!
  set -m
  while kill -0 "$job" 2>/dev/null; do fg %1 >/dev/null; status=$?; done
fi
set +m
stty $modes -tostop <&2
exit "$status"`;

const MAX_EARLIER_LENGTH = 4000;
/** A program that polls, as Node's do, reads only once a line is typed, too late. Its prompt gives it away sooner. */
const PROMPT = /[:?>)\]] $/;
const PROMPT_QUIET_MS = 300;

/** Follows a `TERMINAL_JOB` on its descriptor 3. Resolves to the id of the job's process group. */
export function followTerminalJob(
  control: Socket,
  lender: TerminalLender,
): { group: Promise<number>; show(output: Buffer): void; end(): void } {
  let earlier: string | undefined = '';
  let lent: Promise<unknown> | undefined;
  let atPrompt: NodeJS.Timeout | undefined;
  control.on('error', () => {});
  const group = new Promise<number>((resolve, reject) => {
    control.on('close', () => reject(new Error('Cannot start the command on this terminal.')));
    control.on('data', (message: Buffer) => {
      resolve(Number.parseInt(message.toString(), 10));
      if (!message.includes('wanted')) return;
      lent = lender.lend().then(() => {
        control.write(`${earlier?.replaceAll('\0', '')}\0`);
        earlier = undefined;
      });
    });
  });
  const stopAsReader = (): void => void group.then((id) => lent ?? attempt(() => process.kill(-id, 'SIGTTIN')));
  return {
    group,
    show(output) {
      clearTimeout(atPrompt);
      if (earlier === undefined) return void control.write(output);
      earlier = (earlier + output.toString()).slice(-MAX_EARLIER_LENGTH);
      if (PROMPT.test(stripVTControlCharacters(earlier))) atPrompt = setTimeout(stopAsReader, PROMPT_QUIET_MS);
    },
    end() {
      clearTimeout(atPrompt);
      control.end();
      void lent?.then(lender.takeBack);
    },
  };
}
