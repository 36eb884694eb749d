import type { Config } from './config.ts';

/** Records that the user trusts the project's powers as they are now. */
export async function trustProject(_config: Config): Promise<void> {}
