import { UsageError } from '../core/errors.ts';

export async function run(_args: string[]): Promise<number> {
  throw new UsageError('mini-agent rewind is not available yet.');
}
