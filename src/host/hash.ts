import { hash } from 'node:crypto';

export function shortHash(content: string | Buffer): string {
  return hash('sha256', content).slice(0, 16);
}
