import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { type AuthClient, GoogleAuth } from 'google-auth-library';
import { vertexAddress, vertexRegionFor } from '../config/providers.ts';
import { UsageError } from '../core/errors.ts';
import type { Adapter, AdapterParts } from './adapter.ts';
import { messagesAdapter } from './messages.ts';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';
/** For a gateway that signs in by itself, or a token that is in the request's headers already. */
const NO_SIGN_IN = { getRequestHeaders: async () => new Headers() } as unknown as AuthClient;

export function createAdapter(parts: AdapterParts): Adapter {
  const { connection, env } = parts;
  const projectId = env.ANTHROPIC_VERTEX_PROJECT_ID || env.GOOGLE_CLOUD_PROJECT || env.GCLOUD_PROJECT;
  if (!projectId) throw new UsageError('Vertex needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID.');
  const signIn = () =>
    connection.skipAuth || connection.credential
      ? { authClient: NO_SIGN_IN }
      : { googleAuth: new GoogleAuth({ scopes: SCOPE, projectId, keyFilename: env.GOOGLE_APPLICATION_CREDENTIALS }) };
  const byRegion = new Map<string | undefined, Adapter>();
  function adapterFor(model: string): Adapter {
    const region = vertexRegionFor(model, env) ?? connection.region;
    const baseURL = connection.source === 'default' ? `${vertexAddress(region)}/v1` : connection.baseUrl.href;
    const adapter =
      byRegion.get(region) ??
      messagesAdapter(
        parts,
        (options) => new AnthropicVertex({ ...options, baseURL, projectId, region, ...signIn() }),
        {
          version: 'vertex-2023-10-16',
          inUrl: ['model'],
        },
      );
    byRegion.set(region, adapter);
    return adapter;
  }
  return {
    wire: (body) => adapterFor(body.model).wire(body),
    open: (body, ...rest) => adapterFor(body.model).open(body, ...rest),
  };
}
