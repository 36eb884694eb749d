import type { Config } from '../config/config.ts';
import { writeOut } from '../print/streams.ts';

export async function showConfig(config: Config): Promise<number> {
  writeOut(`${config.connection.baseUrl.href}\n`);
  return 0;
}
