import { join } from 'node:path';
import { attempt, UsageError } from '../core/errors.ts';
import type { Provider } from '../core/models.ts';
import { isOn } from '../core/switches.ts';
import { readText } from '../host/files.ts';

export type Variables = Record<string, string | undefined>;

/** The variables that configure one provider. The names are those that its maker and Claude Code use. */
interface ProviderVariables {
  url: string;
  headers: string;
  key?: string;
  /** Sent as a bearer token. */
  token?: string;
  /** Chooses the provider. */
  use?: string;
  /** Says that a gateway signs in to the cloud, and takes ANTHROPIC_AUTH_TOKEN if it takes anything. */
  skipAuth?: string;
  /** Where requests go when `url` is not set. */
  address(env: Variables): string;
}

export const ANTHROPIC_URL = 'https://api.anthropic.com';
export const OPENAI_URL = 'https://api.openai.com';

const cloud = (name: string): Pick<ProviderVariables, 'url' | 'headers' | 'use' | 'skipAuth'> => ({
  url: `ANTHROPIC_${name}_BASE_URL`,
  headers: 'ANTHROPIC_CUSTOM_HEADERS',
  use: `CLAUDE_CODE_USE_${name}`,
  skipAuth: `CLAUDE_CODE_SKIP_${name}_AUTH`,
});

export const PROVIDER_VARIABLES: Record<Provider, ProviderVariables> = {
  anthropic: {
    url: 'ANTHROPIC_BASE_URL',
    headers: 'ANTHROPIC_CUSTOM_HEADERS',
    key: 'ANTHROPIC_API_KEY',
    token: 'ANTHROPIC_AUTH_TOKEN',
    address: () => ANTHROPIC_URL,
  },
  openai: {
    url: 'OPENAI_BASE_URL',
    headers: 'OPENAI_CUSTOM_HEADERS',
    key: 'OPENAI_API_KEY',
    address: () => OPENAI_URL,
  },
  bedrock: {
    ...cloud('BEDROCK'),
    token: 'AWS_BEARER_TOKEN_BEDROCK',
    address: (env) => `https://bedrock-runtime.${regionOf('bedrock', env)}.amazonaws.com`,
  },
  vertex: {
    ...cloud('VERTEX'),
    address: (env) => vertexAddress(regionOf('vertex', env)),
  },
  foundry: {
    ...cloud('FOUNDRY'),
    key: 'ANTHROPIC_FOUNDRY_API_KEY',
    token: 'ANTHROPIC_FOUNDRY_AUTH_TOKEN',
    address: (env) =>
      env.ANTHROPIC_FOUNDRY_RESOURCE
        ? `https://${hostLabel(env, 'ANTHROPIC_FOUNDRY_RESOURCE')}.services.ai.azure.com/anthropic`
        : '',
  },
};

export function regionOf(provider: Provider, env: Variables): string | undefined {
  if (provider === 'vertex') return hostLabel(env, 'CLOUD_ML_REGION') ?? 'us-east5';
  if (provider !== 'bedrock') return undefined;
  return hostLabel(env, 'AWS_REGION') ?? hostLabel(env, 'AWS_DEFAULT_REGION') ?? awsProfileRegion(env) ?? 'us-east-1';
}

/** AWS's own reader of this file is asynchronous, and the address is needed before any SDK loads. */
function awsProfileRegion(env: Variables): string | undefined {
  const path = env.AWS_CONFIG_FILE?.replace(/^~(?=\/)/, env.HOME ?? '~') || (env.HOME && join(env.HOME, '.aws/config'));
  const sections = (path ? attempt(() => readText(path)) : undefined)?.split(/^\s*\[/m);
  const own = sections?.findLast(
    (text) => /^(?:profile\s+)?["']?(.*?)["']?\s*\]/.exec(text)?.[1] === (env.AWS_PROFILE || 'default'),
  );
  const name = `The region in ${path}`;
  return hostLabel({ [name]: /^[ \t]*region[ \t]*=[ \t]*([^\s#;]*)/m.exec(own ?? '')?.[1] }, name);
}

export function vertexAddress(region: string | undefined): string {
  if (region === 'us' || region === 'eu') return `https://aiplatform.${region}.rep.googleapis.com`;
  return `https://${region === 'global' ? '' : `${region}-`}aiplatform.googleapis.com`;
}

/** A model's own region. Its variable has the family before or after the version: CLAUDE_HAIKU_4_5, CLAUDE_4_0_OPUS. */
export function vertexRegionFor(model: string, env: Variables): string | undefined {
  const family = /^claude-[\d-]*([a-z]+)/.exec(model)?.[1]?.toUpperCase();
  const version = model.match(/(?<=-)\d\d?(?=$|[-@])/g)?.join('_');
  const names = [`${family}_${version}`, `${version}_${family}`, `${version}_0_${family}`];
  return names.map((name) => hostLabel(env, `VERTEX_REGION_CLAUDE_${name}`)).find(Boolean);
}

/** It becomes a part of the host's name, so it must not be able to name another host. */
function hostLabel(env: Variables, name: string): string | undefined {
  const label = env[name]?.trim();
  if (label && !/^[a-z\d-]+$/i.test(label))
    throw new UsageError(`${name} must be a plain name of letters, digits and hyphens, not "${label}".`);
  return label || undefined;
}

/** The clouds that Claude Code's variables turn on. */
export function cloudsIn(env: Variables): Provider[] {
  return (Object.keys(PROVIDER_VARIABLES) as Provider[]).filter((name) =>
    isOn(env[PROVIDER_VARIABLES[name].use ?? '']),
  );
}

/** Every variable that says where requests go or how they get there. */
export const CONNECTION_VARIABLE =
  /^(ANTHROPIC_(BASE_URL|API_KEY|AUTH_TOKEN|CUSTOM_HEADERS|(BEDROCK|VERTEX|FOUNDRY)_\w+)|CLAUDE_CODE_((USE|SKIP)_(BEDROCK|VERTEX|FOUNDRY)|CLIENT_|API_KEY_)\w*|(OPENAI|AWS|GOOGLE|GCLOUD|CLOUD_ML|VERTEX_REGION)_\w+|NODE_EXTRA_CA_CERTS|API_TIMEOUT_MS|(https?|all|no)_proxy)$/i;
