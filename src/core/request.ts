import type { BetaContextManagementConfig } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { MessageCreateParamsStreaming } from '@anthropic-ai/sdk/resources/messages/messages';
import type { Block, ToolDefinition, Traced } from './blocks.ts';

export type RequestBody = MessageCreateParamsStreaming & { context_management?: BetaContextManagementConfig };

export interface RequestBlock extends Traced<Block | ToolDefinition> {
  /** Its place in the body, such as `system[1]` or `messages[0].content[2]`. */
  path: string;
  role: 'tools' | 'system' | 'user' | 'assistant';
  breakpoint: boolean;
  /** The last block before the dynamic boundary. */
  boundary: boolean;
}

/** The wire body, and the origin of each of its blocks in reading order. */
export interface Request {
  body: RequestBody;
  blocks(): RequestBlock[];
}
