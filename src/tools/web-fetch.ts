import texts from '../../prompts/tools/web.md';
import { defineTool, type Tool } from '../core/tool.ts';
import { phrases } from '../core/wording.ts';
import type { Fetch } from '../host/fetch.ts';
import { INTEGER, objectOf, STRING, type TypeOf } from './parameters.ts';

const schema = objectOf({ url: STRING }, { prompt: STRING, offset: INTEGER });
export type WebFetchInput = TypeOf<typeof schema>;

export const say = phrases(texts);

export function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`"${text}" is not an http or https URL.`);
  if (url.username || url.password) throw new Error('A URL with a user name or password is not fetched.');
  return url;
}

/** `env` holds the proxy variables. */
export function webFetchTool(env: Record<string, string>): Tool {
  let fetch: Fetch | undefined;
  return defineTool<WebFetchInput>({
    name: 'WebFetch',
    description: say('WebFetch'),
    schema,
    plan(input, context) {
      const url = webUrl(input.url);
      return {
        title: url.href,
        effects: [{ kind: 'fetch', host: url.hostname }],
        async run() {
          fetch ??= (await import('../host/fetch.ts')).fullFetch(env);
          return (await import('./web-page.ts')).fetchPage(url, input, fetch, context);
        },
      };
    },
  });
}
