import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Launch } from '../../core/sandbox.ts';
import { isInside, isInsideAny } from '../files.ts';
import { shortHash } from '../hash.ts';
import { writePrivate } from '../private-files.ts';
import type { Backend, Rules } from './backend.ts';
import type { View } from './bubblewrap.ts';
import { confinedEnvironment } from './environment.ts';

/**
 * The sandbox for macOS, through the `srt` command of @anthropic-ai/sandbox-runtime. The user installs that, since it
 * needs a newer Node than we do. Commands share the host's localhost and have no /tmp of their own.
 */
export class Seatbelt implements Backend {
  readonly isOpen = true;

  private constructor(
    readonly program: string,
    readonly proxy: Server,
    readonly rules: Rules,
  ) {}

  static async open(program: string, rules: Rules): Promise<Seatbelt> {
    const proxy = (await import('./proxy.ts')).createProxy(rules);
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    return new Seatbelt(program, proxy, rules);
  }

  get isBusy(): boolean {
    return this.rules.hasBackgroundCommand();
  }

  async wrap(view: View, launch: Launch, usesNetwork: boolean): Promise<Launch> {
    const { writable, readOnly, hidden, denied, visible, allowsSockets, macOS } = view.confinement;
    const denyRead = [...hidden, ...denied];
    const settings = JSON.stringify({
      network: {
        allowedDomains: [],
        deniedDomains: [],
        ...macOS,
        allowLocalBinding: usesNetwork && macOS.allowLocalBinding !== false,
        allowAllUnixSockets: allowsSockets,
        ...(usesNetwork && { httpProxyPort: (this.proxy.address() as AddressInfo).port }),
      },
      // There, unlike among mounts, the deeper path does not always win.
      filesystem: {
        denyRead,
        allowRead: [...visible, ...writable].filter((path) => isInsideAny(denyRead, path)),
        allowWrite: writable,
        denyWrite: [...readOnly, ...denied].filter((folder) => !writable.some((path) => isInside(folder, path))),
      },
    });
    const file = join(view.covers, `${shortHash(settings)}.json`);
    writePrivate(file, settings);
    const env = {
      ...confinedEnvironment(launch.env, view.confinement),
      TMPDIR: undefined,
      CLAUDE_CODE_TMPDIR: view.temp,
    };
    return { file: this.program, args: ['--settings', file, '--', launch.file, ...launch.args], cwd: launch.cwd, env };
  }

  wrapApart(view: View, launch: Launch): Promise<Launch> {
    return this.wrap(view, launch, false);
  }

  close(): void {
    this.proxy.close().closeAllConnections();
  }
}
