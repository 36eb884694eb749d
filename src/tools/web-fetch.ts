import say from '../../prompts/tools/web.md';
import { defineTool, type Tool } from '../core/tool.ts';
import { fullFetch } from '../host/fetch.ts';
import { INTEGER, objectOf, STRING, type TypeOf } from './parameters.ts';
import { webUrl } from './web.ts';

const schema = objectOf({ url: STRING }, { prompt: STRING, offset: INTEGER });
export type WebFetchInput = TypeOf<typeof schema>;

/** `env` holds the proxy variables. */
export function webFetchTool(env: Record<string, string>): Tool {
  const fetch = fullFetch(env);
  return defineTool<WebFetchInput>({
    name: 'WebFetch',
    description: say('WebFetch'),
    schema,
    plan(input, context) {
      const url = webUrl(input.url);
      return {
        title: url.href,
        effects: [{ kind: 'fetch', host: url.hostname }],
        // It brings the libraries for HTML and for encodings.
        run: async () => (await import('./web-page.ts')).fetchPage(url, input, fetch, context),
      };
    },
  });
}
