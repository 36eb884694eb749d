import { loadExeca, UNMANAGED } from './execa.ts';

/** Opens a web address in `$BROWSER` or the desktop's browser, which may outlive the agent. The caller also shows it. */
export function openInBrowser(env: Record<string, string>, url: URL): void {
  // A desktop opens other schemes with other programs.
  if (!/^https?:$/.test(url.protocol)) throw new Error(`A ${url.protocol} address is not opened, only a web address.`);
  const opener = env.BROWSER || (process.platform === 'darwin' ? 'open' : env.WSL_DISTRO_NAME ? 'wslview' : 'xdg-open');
  const options = { ...UNMANAGED, env, detached: true, stdio: 'ignore' } as const;
  const script = 'if [ -x "$1" ]; then exec "$1" "$2"; else exec $1 "$2"; fi';
  loadExeca().execa('sh', ['-c', script, 'sh', opener, url.href], options).unref();
}
