import { BaseAnthropic } from '@anthropic-ai/sdk/client';
import type { Stream } from '@anthropic-ai/sdk/core/streaming';
import { type Block, chatNoteOf, type StreamEvent } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import { type Adapter, type AdapterParts, sdkOptions, withoutInheritedHeaders } from './adapter.ts';

type CommonOptions = ReturnType<typeof sdkOptions> & { openTelemetry: false; streamIdleTimeout: number };

/**
 * The Messages API through one of Anthropic's SDKs. A cloud that names a `version` takes it in the body, and its SDK
 * moves the fields `inUrl` out of there.
 */
export function messagesAdapter(
  parts: AdapterParts,
  makeSdk: (options: CommonOptions) => BaseAnthropic,
  cloud?: { version: string; inUrl: string[] },
): Adapter {
  let sdk: BaseAnthropic | undefined;
  const options = { ...sdkOptions(parts), openTelemetry: false, streamIdleTimeout: parts.idleMs } as const;
  // A cloud's SDK may look for credentials once it is made, so that waits for a request.
  const getSdk = (): BaseAnthropic => (sdk ??= withoutInheritedHeaders(makeSdk(options)));
  if (!cloud) getSdk();
  const complete = (body: RequestBody): object => ({
    ...body,
    messages: body.messages.map(({ role, content }) => ({ role, content: forMessages(content as Block[]) })),
    ...(cloud && { anthropic_version: cloud.version }),
  });
  return {
    wire: (body) => Object.fromEntries(Object.entries(complete(body)).filter(([key]) => !cloud?.inUrl.includes(key))),
    async open(body, headers, signal) {
      const { data, response } = await getSdk()
        .post<Stream<StreamEvent>>('/v1/messages', { body: complete(body), headers, signal, stream: true })
        .withResponse();
      return { events: data, contentType: response.headers.get('content-type') };
    },
  };
}

/** Some servers send thinking with no signature, and yet require the key when it comes back. */
function forMessages(content: Block[]): object[] {
  return content.map((block) => {
    if (chatNoteOf(block)) return { ...block, chat: undefined };
    return block.type === 'thinking' && block.signature === undefined
      ? Object.assign({ ...block }, { signature: '' })
      : block;
  });
}

/** The SDK with no profile and no credential taken from the host. */
class SealedSdk extends BaseAnthropic {
  protected override _shouldResolveDefaultCredentials(): boolean {
    return false;
  }
}

export function createAdapter(parts: AdapterParts): Adapter {
  return messagesAdapter(
    parts,
    (options) => new SealedSdk({ ...options, apiKey: null, authToken: null, webhookKey: null }),
  );
}
