import { type Yoga as Engine, loadYoga } from 'yoga-layout/load';

// The build gives Ink this module for `yoga-layout`, whose top-level await cannot go in a cached bundle.
let Yoga: Engine;

export const layoutEngineReady: Promise<void> = loadYoga().then((engine) => {
  Yoga = engine;
});

export { Yoga as default };
