import { loadLayoutEngine } from './layout-engine.ts';

/** Ink can load only once its layout engine has. */
export async function loadRepl(): Promise<typeof import('./repl.ts')> {
  await loadLayoutEngine();
  return import('./repl.ts');
}
