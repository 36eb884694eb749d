import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Launch } from '../../core/sandbox.ts';
import { shellQuoted } from '../../core/text.ts';
import { isInsideAny, realPath, statOf } from '../files.ts';
import { makePrivateFolder } from '../private-files.ts';

/** Takes a folder and a command line. A shim has it confined. */
export const IN_FOLDER = { file: '/bin/sh', args: ['-c', 'cd "$0" && exec "$@"'] };

/** The command lines that belong in the sandbox. */
export interface Tools {
  names: string[];
  /** An expression that JavaScript and POSIX read alike. */
  pattern: string;
}

/** The folders of a program's PATH. Confined commands can write in the `open` ones. */
export function splitPath({ cwd, env }: Launch, writable: string[]): { safe: string[]; open: string[] } {
  const folders = env.PATH?.split(':') ?? [];
  const isOpen = (path: string): boolean => [path, realPath(path)].some((one) => isInsideAny(writable, one));
  const open = folders.filter((folder) => isOpen(resolve(cwd, folder)));
  const safe = folders.filter((one) => !open.includes(one));
  // In a working folder such as `/`, no stand-in could even start.
  return hasProgram(safe, 'bash') ? { safe, open: open.map((one) => resolve(cwd, one)) } : { safe: folders, open: [] };
}

export function hasProgram(folders: string[], name: string): boolean {
  return folders.some((folder) => statOf(join(folder, name))?.isDirectory() === false);
}

/** Stand-ins on the PATH of a program outside the sandbox, through which the tools that it starts run inside. */
export class Shims {
  readonly #folder: string;

  /** No confined command may be able to write in `parent`. */
  constructor(parent: string) {
    makePrivateFolder(parent);
    this.#folder = mkdtempSync(join(parent, 'shims-'));
  }

  get wereUsed(): boolean {
    return existsSync(join(this.#folder, '.used'));
  }

  /**
   * `inside` is `IN_FOLDER` as the sandbox starts it. A tool that neither starts in one of the `writable` folders nor
   * names one is not the project's. `installed` programs are, wherever they start.
   */
  put(launch: Launch, inside: Launch, { names, pattern }: Tools, writable: string[], installed: string[]): Launch {
    const { safe, open } = splitPath(launch, writable);
    const changed = Object.keys({ ...launch.env, ...inside.env }).filter(
      (name) => inside.env[name] !== launch.env[name],
    );
    const words = [
      ...changed.flatMap((name) => ['-u', name]),
      ...changed.flatMap((name) => (inside.env[name] === undefined ? [] : `${name}=${inside.env[name]}`)),
    ];
    const path = `PATH=${[...open.map(shellQuoted), '"$PATH"'].join(':')}`;
    const script = `#!/usr/bin/env bash
name=\${0##*/} own=${shellQuoted(this.#folder)} pattern=${shellQuoted(`^(${pattern})( |$)`)} here=$(pwd -P)
PATH=\${PATH//"$own:"/}
if [[ ${shellQuoted(` ${installed.join(' ')} `)} != *" $name "* ]]; then
  case "$here/ $PWD/ $*/" in ${writable.map((folder) => `*${shellQuoted(folder)}[/\\ ]*`).join('|')}) ;; *) exec "$name" "$@" ;; esac
  [[ "$name $*" =~ $pattern ]] || exec "$name" "$@"
fi
: > "$own/.used"
exec env ${words.map(shellQuoted).join(' ')} ${path} ${[inside.file, ...inside.args].map(shellQuoted).join(' ')} "$here" "$name" "$@"
`;
    // A script may ask whether a tool is installed.
    for (const name of [...names.filter((one) => hasProgram(safe, one)), ...installed])
      writeFileSync(join(this.#folder, name), script, { mode: 0o700 });
    return { ...launch, env: { ...launch.env, PATH: [this.#folder, ...safe].join(':') } };
  }

  remove(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
