import { accessSync, constants, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { messageOf, succeeds } from '../../core/errors.ts';
import type { Confinement, Launch } from '../../core/sandbox.ts';
import { singleSpaced } from '../../core/text.ts';
import { realPath } from '../files.ts';
import { runProcess } from '../process.ts';
import { systemProgram, type View } from './bubblewrap.ts';
import type { Added, LateMounts } from './late-mounts.ts';
import { LinuxBackend } from './linux.ts';
import type { Ports } from './ports.ts';
import type { ProxyRules } from './proxy.ts';
import { Seatbelt } from './seatbelt.ts';

export interface Rules extends ProxyRules {
  onPortTaken(port: number): void;
  hasBackgroundCommand(): boolean;
}

/** What the system gives us to confine programs with. */
export interface Backend {
  readonly isOpen: boolean;
  /** Whether any command still runs inside. */
  readonly isBusy: boolean;
  /** Lists the processes inside, where the system has such a folder. */
  readonly proc?: string;
  /** Absent where commands share the host's localhost. */
  readonly ports?: Ports;
  /** A command that cannot use the network need not wait for it. */
  wrap(view: View, launch: Launch, usesNetwork: boolean): Promise<Launch>;
  /** For a program that runs beside the commands, with no network at all. */
  wrapApart(view: View, launch: Launch): Promise<Launch>;
  /** For the commands that run already. Absent where rules go by name. */
  addMounts?(wanted: LateMounts): Promise<Added>;
  close(): void;
}

const PROBE_MS = 10_000;
const REMEDIES: [RegExp, string][] = [
  [/RTM_NEWADDR|uid map/, 'On Ubuntu, give /usr/bin/bwrap an AppArmor profile with `userns`'],
  [/Unknown option/, 'Install bubblewrap 0.8 or later'],
  [/namespace|mount proc/, 'The system or container must allow user namespaces'],
];

type Programs = { runtimePath?: string; bwrapPath?: string };

/** What can be told without starting anything. */
export function missingPrograms({ runtimePath, bwrapPath }: Programs): string | undefined {
  if (runtimePath) return undefined;
  if (process.platform !== 'linux')
    return 'the sandbox is untried on this system. To try it, install @anthropic-ai/sandbox-runtime and set sandbox.runtimePath to its `srt`';
  if (bwrapPath && !(isAbsolute(bwrapPath) && existsSync(bwrapPath)))
    return `sandbox.bwrapPath (${bwrapPath}) is not the absolute path of a file`;
  if (!(bwrapPath || systemProgram('bwrap')))
    return 'bubblewrap is not installed. Get it with `sudo apt-get install bubblewrap`';
  return systemProgram('nsenter') ? undefined : 'nsenter is not installed. It comes with util-linux';
}

/** Runs one command through the whole recipe, since each step can fail by itself. Rejects with cause and remedy. */
export async function openBackend(
  rules: Rules,
  confinement: Confinement,
  home: string,
  { runtimePath, bwrapPath }: Programs,
): Promise<Backend> {
  const [folder = '/'] = confinement.folders;
  let backend: Backend | undefined;
  let temp: string | undefined;
  try {
    temp = realPath(mkdtempSync(join(tmpdir(), 'mini-agent-probe-')));
    backend = runtimePath ? await Seatbelt.open(runtimePath, rules) : await LinuxBackend.open(rules, bwrapPath);
    const test = succeeds(() => accessSync(folder, constants.W_OK)) ? 'test -w .' : 'true';
    const launch = { file: '/bin/sh', args: ['-c', test], cwd: folder, env: { PATH: rules.env().PATH } };
    const view = {
      confinement: { ...confinement, hidden: [], denied: [], readOnly: [], fixed: [] },
      home,
      temp,
      covers: temp,
    };
    const { file, args, ...run } = await backend.wrap(view, launch, false);
    const { code, stderr } = await runProcess(file, args, { ...run, timeoutMs: PROBE_MS });
    if (code !== 0) throw new Error(stderr || `without root's rights, commands could not write in ${folder}`);
    return backend;
  } catch (error) {
    backend?.close();
    const cause = singleSpaced(messageOf(error)).trim().replace(/\.$/, '');
    const remedy = REMEDIES.find(([sign]) => sign.test(cause))?.[1];
    throw new Error(`the sandbox does not start (${cause})${remedy ? `. ${remedy}` : ''}`);
  } finally {
    if (temp) rmSync(temp, { recursive: true, force: true });
  }
}
