import type { Launch } from '../../core/sandbox.ts';
import { realPath } from '../files.ts';
import type { Backend, Rules } from './backend.ts';
import { systemProgram, type View, viewArguments } from './bubblewrap.ts';
import { confinedEnvironment } from './environment.ts';
import { type Added, addMounts, type LateMounts } from './late-mounts.ts';
import { Namespaces } from './namespaces.ts';
import { withPnpmStore } from './pnpm.ts';
import { Ports } from './ports.ts';

/** Not 3128 or 8080, which a project's own server may want. */
const PROXY_PORT = 31_280;

/** Shared namespaces, the only ways in and out of their network, and each program's own view of the files. */
export class LinuxBackend implements Backend {
  readonly ports: Ports;
  #proxy: Promise<unknown> | undefined;
  #hasNested = false;
  #closeProxy = (): void => {};

  private constructor(
    readonly namespaces: Namespaces,
    readonly bwrap: string,
    readonly rules: Rules,
  ) {
    this.ports = new Ports(namespaces, PROXY_PORT, (port) => rules.onPortTaken(port));
  }

  static async open(rules: Rules, bwrapPath?: string): Promise<LinuxBackend> {
    const [bwrap = '', nsenter = ''] = [
      bwrapPath ? realPath(bwrapPath) : systemProgram('bwrap'),
      systemProgram('nsenter'),
    ];
    return new LinuxBackend(await Namespaces.open(bwrap, nsenter), bwrap, rules);
  }

  get isOpen(): boolean {
    return this.namespaces.isOpen;
  }

  get proc(): string {
    return this.namespaces.proc;
  }

  get isBusy(): boolean {
    return this.namespaces.isBusy;
  }

  async wrap(given: View, command: Launch, usesNetwork: boolean): Promise<Launch> {
    const [view, launch] = usesNetwork ? withPnpmStore(given, command) : [given, command];
    this.#hasNested ||= view.confinement.allowsNamespaces;
    if (usesNetwork)
      await Promise.all([(this.#proxy ??= this.#startProxy()), this.ports.admit(view.confinement.hostPorts)]);
    const args = [...this.namespaces.joining('-n', '-p', '-m'), this.bwrap, ...viewArguments(view, launch)];
    const env = confinedEnvironment(launch.env, view.confinement, PROXY_PORT);
    return { file: this.namespaces.nsenter, args, cwd: '/', env };
  }

  async wrapApart(view: View, launch: Launch): Promise<Launch> {
    const args = ['--unshare-net', '--unshare-pid', '--die-with-parent', ...viewArguments(view, launch)];
    return { file: this.bwrap, args, cwd: '/', env: confinedEnvironment(launch.env, view.confinement) };
  }

  /** In a view that a command has built for itself, `mount` could be any program. */
  async addMounts(wanted: LateMounts): Promise<Added> {
    return this.#hasNested ? { failed: [], isSure: true } : addMounts(this.namespaces, wanted);
  }

  close(): void {
    this.ports.close();
    this.#closeProxy();
    this.namespaces.close();
  }

  async #startProxy(): Promise<void> {
    const [{ createProxy }, listener] = await Promise.all([import('./proxy.ts'), this.namespaces.listen(PROXY_PORT)]);
    const proxy = createProxy(this.rules);
    listener.unref().on('connection', (socket) => proxy.emit('connection', socket.unref()));
    this.#closeProxy = () => void listener.close();
  }
}
