import type { Block, ToolDefinition } from '../core/blocks.ts';
import { BYTES_PER_TOKEN } from '../core/window.ts';

const IMAGE_TOKENS = 2500;
/** A rough rate for a PDF's base64, whose pages each cost an image and their text. */
const DOCUMENT_BYTES_PER_TOKEN = 30;

export function estimateTextTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export function estimateTokens(block: Block | ToolDefinition): number {
  if (block.type === 'text') return estimateTextTokens(block.text);
  if (block.type === 'thinking') return estimateTextTokens(block.thinking);
  if (block.type === 'image') return IMAGE_TOKENS;
  if (block.type === 'document' && block.source.type === 'base64') {
    return IMAGE_TOKENS + Math.ceil(block.source.data.length / DOCUMENT_BYTES_PER_TOKEN);
  }
  if (block.type === 'tool_result' && Array.isArray(block.content)) {
    return block.content.reduce((sum, inner) => sum + estimateTokens(inner as Block), 0);
  }
  return estimateTextTokens(JSON.stringify(block));
}

export function grouped(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}
