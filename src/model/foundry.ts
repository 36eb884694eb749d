import { AnthropicFoundry } from '@anthropic-ai/foundry-sdk';
import type { Adapter, AdapterParts } from './adapter.ts';
import { messagesAdapter } from './messages.ts';

export function createAdapter(parts: AdapterParts): Adapter {
  // The SDK insists on a key. Each request's own headers replace this one.
  return messagesAdapter(parts, (options) => new AnthropicFoundry({ ...options, apiKey: 'unused', resource: '' }));
}
