import { load } from 'js-yaml';
import type { JsonObject } from '../core/blocks.ts';

export interface Document {
  fields: JsonObject;
  body: string;
}

export function parseFrontmatter(text: string): Document {
  const match = /^\s*---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$)/.exec(text);
  return match
    ? { fields: load(match[1] ?? '') as JsonObject, body: text.slice(match[0].length) }
    : { fields: {}, body: text };
}
