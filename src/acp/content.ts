import { fileURLToPath } from 'node:url';
import { type ContentBlock, RequestError } from '@agentclientprotocol/sdk';
import type { Block } from '../core/blocks.ts';

/** The editor's prompt as the handle takes it: attachments first, then all of the user's words as the last block. */
export function contentFrom(prompt: ContentBlock[]): Block[] {
  const words = prompt.map(wordsOf).join('');
  return [...prompt.flatMap(attachmentOf), ...(words.trim() ? [{ type: 'text' as const, text: words }] : [])];
}

/** A link to a file becomes a mention, so it is read under the same rules as one that is typed. */
function wordsOf(block: ContentBlock, index: number, all: ContentBlock[]): string {
  const before = all[index - 1];
  const isApart = !before || (before.type === 'text' && /\s$/.test(before.text));
  if (block.type === 'text')
    return isApart || /^\s/.test(block.text) ? block.text : `${before.type === 'text' ? '\n' : ' '}${block.text}`;
  const gap = isApart ? '' : ' ';
  if (block.type === 'resource') return gap + nameOf(block.resource.uri);
  if (block.type !== 'resource_link') return '';
  return gap + (isFile(block.uri) ? `@"${fileURLToPath(block.uri)}"` : block.uri);
}

function attachmentOf(block: ContentBlock): Block[] {
  if (block.type === 'text' || block.type === 'resource_link') return [];
  if (block.type !== 'resource') return [media(block.mimeType, block.data)];
  const { resource } = block;
  if ('text' in resource) return [{ type: 'text', text: `${nameOf(resource.uri)}:\n${resource.text}` }];
  return [media(resource.mimeType ?? 'unknown', resource.blob)];
}

function media(type: string, data: string): Block {
  if (type === 'application/pdf') return { type: 'document', source: { type: 'base64', media_type: type, data } };
  // The handle finds an image's real type.
  if (type.startsWith('image/')) return { type: 'image', source: { type: 'base64', media_type: 'image/png', data } };
  throw RequestError.invalidParams(
    undefined,
    `An attachment of type ${type} cannot be used. Send text, an image or a PDF.`,
  );
}

const isFile = (uri: string): boolean => /^file:\/\/(localhost)?\//.test(uri);

/** With the lines of a selection, which editors put after a `#`. */
function nameOf(uri: string): string {
  return isFile(uri) ? fileURLToPath(uri) + new URL(uri).hash : uri;
}
