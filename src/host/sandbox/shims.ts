import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Launch } from '../../core/sandbox.ts';
import { shellQuoted } from '../../core/text.ts';
import { makePrivateFolder } from '../private-files.ts';

/** Takes a folder and a command line. A shim has it confined. */
export const IN_FOLDER = { file: '/bin/sh', args: ['-c', 'cd "$0" && exec "$@"'] };

/** The command lines that belong in the sandbox. */
export interface Tools {
  names: string[];
  /** An expression that JavaScript and POSIX read alike. */
  pattern: string;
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

  /** `inside` is `IN_FOLDER` as the sandbox starts it. A tool that is started outside `folders` is not the project's. */
  put(launch: Launch, inside: Launch, { names, pattern }: Tools, folders: readonly string[]): Launch {
    const { PATH = '' } = launch.env;
    const changed = Object.keys({ ...launch.env, ...inside.env }).filter(
      (name) => inside.env[name] !== launch.env[name],
    );
    const words = [
      ...changed.flatMap((name) => ['-u', name]),
      ...changed.flatMap((name) => (inside.env[name] === undefined ? [] : `${name}=${inside.env[name]}`)),
      inside.file,
      ...inside.args,
    ];
    const script = `#!/usr/bin/env bash
name=\${0##*/} own=${shellQuoted(this.#folder)} pattern=${shellQuoted(`^(${pattern})( |$)`)} here=$(pwd -P)
PATH=\${PATH//"$own:"/}
case $here/ in ${folders.map((folder) => `${shellQuoted(folder)}/*`).join('|')}) ;; *) exec "$name" "$@" ;; esac
[[ "$name $*" =~ $pattern ]] || exec "$name" "$@"
: > "$own/.used"
exec env ${words.map(shellQuoted).join(' ')} "$here" "$name" "$@"
`;
    // A script may ask whether a tool is installed.
    for (const name of names.filter((one) => PATH.split(':').some((folder) => existsSync(join(folder, one)))))
      writeFileSync(join(this.#folder, name), script, { mode: 0o700 });
    return { ...launch, env: { ...launch.env, PATH: `${this.#folder}:${PATH}` } };
  }

  remove(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
