/** The one way to start a process. A run that starts none, such as a single reply, does not load the library. */
export function loadExeca(): typeof import('execa') {
  return require('execa');
}

/** A child gets exactly the variables given, and its end is ours to handle. */
export const UNMANAGED = { extendEnv: false, reject: false, cleanup: false, buffer: false } as const;

/** For the system's own small programs. */
export const SYSTEM = { extendEnv: false, cwd: '/', env: { PATH: '/usr/bin:/bin' } } as const;
