import type { Options } from '../core/options.ts';
import type { Layer } from './settings.ts';

const REFERENCE = /\\\$|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)|(?<=^|:)~(?=\/)/g;

/** Expands the variables in `env` values as a shell would, each from what was set before it. `layers` are weakest first. */
export function withExpandedEnv(layers: Layer[], inherited: Options['env']): Layer[] {
  const known = { ...inherited };
  const expand = (text: string): string =>
    text.replace(REFERENCE, (all, braced?: string, fallback?: string, bare?: string) => {
      if (braced) return known[braced] || expand(fallback ?? '');
      // A password may hold a `$`, so a bare name that is not set stays as it is.
      return all === '\\$' ? '$' : (known[bare ?? 'HOME'] ?? all);
    });
  return layers.map((layer) => {
    if (!layer.settings.env) return layer;
    const entries = Object.entries(layer.settings.env).map(([name, text]) => [name, (known[name] = expand(text))]);
    return { ...layer, settings: { ...layer.settings, env: Object.fromEntries(entries) } };
  });
}
