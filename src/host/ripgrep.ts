/** The ripgrep that ships with the package, or the one on the PATH where that optional package is missing. */
export function ripgrepPath(): Promise<string> {
  return import('@vscode/ripgrep').then(
    ({ rgPath }) => rgPath,
    () => 'rg',
  );
}
