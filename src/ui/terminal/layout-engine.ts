import type { Yoga as Engine } from 'yoga-layout/load';

// The build gives Ink this module for `yoga-layout`, whose top-level await cannot go in a cached bundle.
let Yoga: Engine;

export async function loadLayoutEngine(): Promise<void> {
  Yoga ??= await (await import('yoga-layout/load')).loadYoga();
}

export { Yoga as default };
