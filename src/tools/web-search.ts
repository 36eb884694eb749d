import say from '../../prompts/tools/web.md';
import { counted } from '../core/text.ts';
import { defineTool } from '../core/tool.ts';
import { listOf, objectOf, STRING, type TypeOf } from './parameters.ts';

const MAX_SEARCHES = 5;
const schema = objectOf({ query: STRING }, { allowed_domains: listOf(STRING), blocked_domains: listOf(STRING) });

export const webSearchTool = defineTool<TypeOf<typeof schema>>({
  name: 'WebSearch',
  description: say('WebSearch'),
  schema,
  plan({ query, allowed_domains = [], blocked_domains = [] }, { consult }) {
    if (allowed_domains.length > 0 && blocked_domains.length > 0) {
      throw new Error('Give allowed_domains or blocked_domains, not both.');
    }
    const domains =
      allowed_domains.length > 0 ? { allowed_domains } : blocked_domains.length > 0 && { blocked_domains };
    return {
      title: query,
      effects: [{ kind: 'external', readOnly: true }],
      async run() {
        const startedAt = Date.now();
        // Searching inside the conversation would put its bulky results in every later request.
        const { content } = await consult(say('search', { query }), [
          { type: 'web_search_20250305', name: 'web_search', max_uses: MAX_SEARCHES, ...domains },
        ]);
        const searches = content.filter((block) => block.type === 'web_search_tool_result');
        const found = searches.flatMap((search) => [search.content].flat());
        const pages = found.flatMap((page) => ('url' in page ? { title: page.title, url: page.url } : []));
        const failure = found.find((page) => 'error_code' in page);
        if (searches.length === 0) throw new Error('No search was made. The endpoint may not offer one.');
        if (pages.length === 0 && failure) throw new Error(`The search failed: ${failure.error_code}.`);
        if (pages.length === 0) return { content: 'The search found nothing.', summary: 'no results' };
        // Citations split a sentence into several blocks.
        const findings = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
        const sources = [...new Set(pages.map(({ title, url }) => `- ${title}: ${url}`))];
        return {
          content: `${findings.trim()}\n\nSources:\n${sources.join('\n')}`,
          summary: counted(sources.length, 'result'),
          data: { query, results: [{ content: pages }, findings], durationSeconds: (Date.now() - startedAt) / 1000 },
        };
      },
    };
  },
});
