import { accessSync, constants, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import type { Launch, Walls } from '../../core/sandbox.ts';
import { singleSpaced } from '../../core/text.ts';
import { SYSTEM } from '../execa.ts';
import { realPath, succeeds } from '../files.ts';
import { runProcess } from '../process.ts';
import { systemProgram, type View, viewArguments } from './bubblewrap.ts';
import { confinedEnvironment } from './environment.ts';
import { Namespaces } from './namespaces.ts';
import { Ports } from './ports.ts';
import type { ProxyRules } from './proxy.ts';

/** Not 3128 or 8080, which a project's own server may want. */
const PROXY_PORT = 31_280;
const PROBE_MS = 10_000;
const REMEDIES: [RegExp, string][] = [
  [/RTM_NEWADDR|uid map/, 'On Ubuntu, give /usr/bin/bwrap an AppArmor profile with `userns`.'],
  [/Unknown option/, 'Install bubblewrap 0.8 or later.'],
  [/namespace|mount proc/, 'A container must allow user namespaces.'],
];

/** What can be told without starting anything. */
export function missingPrograms(): string | undefined {
  if (process.platform !== 'linux') return 'the sandbox needs Linux';
  if (!systemProgram('bwrap')) return 'bubblewrap is not installed. Get it with `sudo apt-get install bubblewrap`';
  return systemProgram('nsenter') ? undefined : 'nsenter is not installed. It comes with util-linux';
}

/** The Linux sandbox: shared namespaces, the only ways in and out of their network, and each program's view. */
export class Enclosure {
  readonly ports: Ports;
  #proxy: Promise<unknown> | undefined;
  #closeProxy = (): void => {};

  private constructor(
    readonly namespaces: Namespaces,
    readonly bwrap: string,
    readonly rules: ProxyRules & { onPortTaken(port: number): void },
  ) {
    this.ports = new Ports(namespaces, PROXY_PORT, (port) => rules.onPortTaken(port));
  }

  /** Runs one command through the whole recipe, since each step can fail by itself. Rejects with cause and remedy. */
  static async open(rules: Enclosure['rules'], walls: Walls, home: string): Promise<Enclosure> {
    const [bwrap = '', nsenter = ''] = ['bwrap', 'nsenter'].map(systemProgram);
    const [folder = '/'] = walls.folders;
    let enclosure: Enclosure | undefined;
    let temp: string | undefined;
    try {
      temp = realPath(mkdtempSync(join(tmpdir(), 'mini-agent-probe-')));
      enclosure = new Enclosure(await Namespaces.open(bwrap, nsenter), bwrap, rules);
      const test = succeeds(() => accessSync(folder, constants.W_OK)) ? 'test -w .' : 'true';
      const launch = { file: 'sh', args: ['-c', test], cwd: folder, env: SYSTEM.env };
      const view = { walls: { ...walls, hidden: [], denied: [], readOnly: [] }, home, temp, covers: temp };
      const { file, args, ...run } = enclosure.#joined(view, launch);
      const { code, stderr } = await runProcess(file, args, { ...run, timeoutMs: PROBE_MS });
      if (code !== 0) throw new Error(stderr || `without root's rights, commands could not write in ${folder}`);
      return enclosure;
    } catch (error) {
      enclosure?.close();
      const cause = singleSpaced(messageOf(error)).trim().replace(/\.$/, '');
      const remedy = REMEDIES.find(([sign]) => sign.test(cause))?.[1] ?? '';
      throw new Error(`the sandbox does not start (${cause}). ${remedy}`.replace(/\.\s*$/, ''));
    } finally {
      if (temp) rmSync(temp, { recursive: true, force: true });
    }
  }

  /** A command that cannot use the network need not wait for it. */
  async wrap(view: View, launch: Launch, usesNetwork: boolean): Promise<Launch> {
    if (usesNetwork) await Promise.all([(this.#proxy ??= this.#startProxy()), this.ports.admit(view.walls.hostPorts)]);
    return this.#joined(view, { ...launch, env: confinedEnvironment(launch.env, view.walls, PROXY_PORT) });
  }

  /** For a program that runs beside the commands, with no network at all. */
  wrapApart(view: View, launch: Launch): Launch {
    const env = confinedEnvironment(launch.env, view.walls);
    const own = ['--unshare-net', '--unshare-pid', '--die-with-parent'];
    return { file: this.bwrap, args: [...own, ...viewArguments(view, launch)], cwd: '/', env };
  }

  close(): void {
    this.ports.close();
    this.#closeProxy();
    this.namespaces.close();
  }

  #joined(view: View, launch: Launch): Launch {
    const args = [...this.namespaces.joining('-n', '-p', '-m'), this.bwrap, ...viewArguments(view, launch)];
    return { file: this.namespaces.nsenter, args, cwd: '/', env: launch.env };
  }

  async #startProxy(): Promise<void> {
    const [{ createProxy }, listener] = await Promise.all([import('./proxy.ts'), this.namespaces.listen(PROXY_PORT)]);
    const proxy = createProxy(this.rules);
    listener.unref().on('connection', (socket) => proxy.emit('connection', socket.unref()));
    this.#closeProxy = () => void listener.close();
  }
}
