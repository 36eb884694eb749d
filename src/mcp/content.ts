import { join } from 'node:path';
import type { ContentBlock } from '@modelcontextprotocol/client';
import say from '../../prompts/mcp.md';
import type { MediaBlock, TextBlock } from '../core/blocks.ts';
import { countIn } from '../core/switches.ts';
import { clip } from '../core/text.ts';
import type { Workspace } from '../core/tool.ts';
import { BYTES_PER_TOKEN, resultBytes } from '../core/window.ts';
import { shortHash } from '../host/hash.ts';
import { fitImage } from '../host/images.ts';
import { writePrivate } from '../host/private-files.ts';

const MAX_OUTPUT_TOKENS = 25_000;
const MAX_IMAGES = 10;

/** What a server sent, as blocks that the API takes. What is too long, or is no text or image, goes to a file. */
export async function blocksFrom(
  items: ContentBlock[],
  workspace: Workspace,
  contextWindow = Infinity,
): Promise<(TextBlock | MediaBlock)[]> {
  const lines: string[] = [];
  const images: MediaBlock[] = [];
  async function addBinary(base64: string, type = 'application/octet-stream'): Promise<void> {
    const bytes = Buffer.from(base64, 'base64');
    const image = images.length < MAX_IMAGES && (await fitImage(bytes).catch(() => undefined));
    const extension = /\/([a-z\d]{1,5})$/.exec(type)?.[1] ?? 'bin';
    if (image) images.push(image.block);
    else lines.push(say('saved', { type, bytes: bytes.length, path: save(workspace, bytes, extension) }));
  }
  for (const item of items) {
    if (item.type === 'text') lines.push(item.text);
    else if (item.type === 'resource_link') lines.push(`Resource ${item.uri}: ${item.description ?? item.name}`);
    else if (item.type !== 'resource') await addBinary(item.data, item.mimeType);
    else if ('text' in item.resource) lines.push(item.resource.text);
    else await addBinary(item.resource.blob, item.resource.mimeType);
  }
  const text = capped(lines.join('\n'), workspace, contextWindow);
  return text.trim() ? [{ type: 'text', text }, ...images] : images;
}

function capped(text: string, workspace: Workspace, contextWindow: number): string {
  const usual = Math.floor(resultBytes(MAX_OUTPUT_TOKENS * BYTES_PER_TOKEN, contextWindow) / BYTES_PER_TOKEN);
  const kept = (countIn(workspace.env.MAX_MCP_OUTPUT_TOKENS) ?? usual) * BYTES_PER_TOKEN;
  if (text.length <= kept) return text;
  return `${clip(text, kept)}\n${say('cut', { kept, total: text.length, path: save(workspace, readable(text), 'txt') })}`;
}

/** JSON on one line could be neither searched nor read in parts. Parsing it would round large numbers. */
function readable(text: string): string {
  if (!/^[[{]/.test(text) || text.includes('\n')) return text;
  return text.replace(/"(?:[^"\\]+|\\.?)*"?|,/g, (token) => (token === ',' ? ',\n' : token));
}

function save({ outputDir }: Workspace, content: string | Buffer, extension: string): string {
  const path = join(outputDir, `mcp-${shortHash(content)}.${extension}`);
  writePrivate(path, content);
  return path;
}
