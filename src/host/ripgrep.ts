import { codeOf } from '../core/errors.ts';
import { type ProcessExit, type ProcessRun, runProcess } from './process.ts';

/** The ripgrep that ships with the package, or the one on the PATH where that optional package is missing. */
function ripgrepPath(): Promise<string> {
  return import('@vscode/ripgrep').then(
    ({ rgPath }) => rgPath,
    () => 'rg',
  );
}

/** The user's own ripgrep configuration is left out: it could change the output or run a preprocessor. */
export async function runRipgrep(args: string[], run: ProcessRun): Promise<ProcessExit> {
  try {
    return await runProcess(await ripgrepPath(), ['--no-config', ...args], run);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    throw new Error('ripgrep (rg) is not installed. Ask the user to install it; until then use grep or find in Bash.');
  }
}
