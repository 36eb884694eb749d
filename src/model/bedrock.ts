import { AnthropicBedrock } from '@anthropic-ai/bedrock-sdk';
import { integersAsText } from '../core/integers.ts';
import type { Adapter, AdapterParts } from './adapter.ts';
import { messagesAdapter } from './messages.ts';

export function createAdapter(parts: AdapterParts): Adapter {
  const { connection, env } = parts;
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_PROFILE: profile } = env;
  let chain: ReturnType<typeof import('@aws-sdk/credential-providers').fromNodeProviderChain> | undefined;
  // The variables may come from the settings, where AWS's chain would not see them.
  const providerChainResolver = async () => {
    if (accessKeyId && secretAccessKey && !profile)
      return async () => ({ accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN || undefined });
    return (chain ??= (await import('@aws-sdk/credential-providers')).fromNodeProviderChain({
      profile,
      filepath: env.AWS_SHARED_CREDENTIALS_FILE,
      configFilepath: env.AWS_CONFIG_FILE,
      clientConfig: { region: connection.region },
    }));
  };
  // A bearer token is in the request's headers already.
  const skipAuth = connection.skipAuth || connection.credential !== undefined;
  const adapter = messagesAdapter(
    parts,
    (options) =>
      new AnthropicBedrock({ ...options, apiKey: '', awsRegion: connection.region, skipAuth, providerChainResolver }),
    { version: 'bedrock-2023-05-31', inUrl: ['model', 'stream'] },
  );
  return { ...adapter, open: (body, ...rest) => adapter.open(integersAsText(body), ...rest) };
}
