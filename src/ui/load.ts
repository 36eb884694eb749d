import { loadLayoutEngine } from './terminal/layout-engine.ts';

/** Ink can load only once its layout engine has. */
export async function loadRepl(): Promise<typeof import('./repl.tsx')> {
  await loadLayoutEngine();
  return import('./repl.tsx');
}
