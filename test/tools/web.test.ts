import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { htmlToMarkdown } from '../../src/tools/html.ts';
import { webFetchTool } from '../../src/tools/web-fetch.ts';
import { webSearchTool } from '../../src/tools/web-search.ts';
import { call } from '../support/fake-api.ts';
import { failures, project, runTool, texts, UNATTENDED } from './support.ts';

const fetch = (url, more) => call('WebFetch', { url, ...more });

/** Each route is a status, headers and body. Any other path never answers. */
async function site(routes) {
  const visits = [];
  const server = createServer(({ url }, response) => {
    visits.push(url);
    const [status, headers, body] = routes[url] ?? [];
    if (status) response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, visits };
}

test('a BOM outranks the charset that a server names or leaves out', async () => {
  const { url } = await site({
    '/wide': [200, { 'content-type': 'text/plain' }, Buffer.from('\ufeffCafé', 'utf16le')],
    '/mislabelled': [200, { 'content-type': 'text/plain; charset=iso-8859-1' }, Buffer.from('\ufeffCafé')],
  });
  const { use } = await project();
  expect(texts(await use([fetch(`${url}/wide`), fetch(`${url}/mislabelled`)]))).toEqual(['Café', 'Café']);
});

test('pages come as Markdown in their own charset, within limits', async () => {
  const html =
    '<!DOCTYPE html><meta charset="windows-1252"><script>hidden()</script><h1>Caf\xe9 \x80</h1><a href="/b">b</a>';
  const { url } = await site({
    '/page': [200, { 'content-type': 'text/html' }, Buffer.from(html, 'latin1')],
    '/json': [200, { 'content-type': 'application/json' }, '{"a":"<b>"}'],
    '/binary': [200, {}, Buffer.from([1, 0])],
    '/missing': [404, {}, 'No such page'],
    '/huge': [200, { 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(11 * 2 ** 20, 'a'))],
    '/loop': [302, { location: '/loop' }],
  });
  const { use } = await project();
  const paths = ['page', 'json', 'binary', 'missing', 'huge', 'loop'];
  const results = await use([
    ...paths.map((path) => fetch(`${url}/${path}`, { prompt: 'Summarise' })),
    fetch('file:///a'),
  ]);
  expect(texts(results).slice(0, 3)).toEqual(['# Café €\n\n[b](/b)', '{"a":"<b>"}', '[2 bytes of binary data]']);
  expect(failures(results)).toEqual(
    ['404 Not Found\nNo such page', 'larger than 10 MB', 'more than 10 times', 'not an http'].map((reason) =>
      expect.stringContaining(reason),
    ),
  );
});

test('a domain needs approval, and a redirect to another site is not followed', async () => {
  const other = await site({});
  const { url, visits } = await site({
    '/near': [301, { location: '/page' }],
    '/page': [200, {}, 'here'],
    '/far': [302, { location: `${other.url}/x` }],
  });
  const { api, run } = await project();
  api.script(fetch(`${url}/near`), 'Done.', [fetch(`${url}/near`), fetch(`${url}/far`)], 'Done.');
  await run(['-p', 'go']);
  expect(visits).toEqual([]);
  await run(['-p', 'go', '--allowedTools', 'WebFetch(domain:127.0.0.1)']);
  expect(texts(api.requests.at(-1).results)).toEqual([
    `[Redirected to ${url}/page]\nhere`,
    expect.stringContaining(`redirects to ${other.url}/x`),
  ]);
  expect(other.visits).toEqual([]);
});

test('a long page is paged, or read on the side for a prompt', async () => {
  const { url } = await site({ '/': [200, {}, `${'a'.repeat(40_000)}end`] });
  const { api, run } = await project();
  api.script(
    [fetch(url), fetch(url, { offset: 40_000 }), fetch(url, { prompt: 'How does it end?' })],
    'With end.',
    'Done.',
  );
  await run(UNATTENDED);
  expect(api.requests[1].text).toMatch(/aend.*How does it end\?/);
  expect(texts(api.requests[2].results)).toEqual([
    expect.stringContaining('offset=40000'),
    'end',
    expect.stringMatching(/^With end\.\n\[A model wrote this/),
  ]);
});

test('a large page keeps its Markdown to the end, and a hopeless one its text', async () => {
  const { signal } = new AbortController();
  const section = '<h2>Title</h2><p>Some <b>text</b></p><pre><code>a\n  b</code></pre>';
  const markdown = '## Title\n\nSome **text**\n\n```\na\n  b\n```';
  expect(await htmlToMarkdown(section.repeat(1000), signal)).toBe(Array(1000).fill(markdown).join('\n\n'));
  expect(await htmlToMarkdown(`${'<b>'.repeat(20_000)}deep${'</b>'.repeat(20_000)}`, signal)).toContain('deep');
});

test('tables of data stay tables, and tables of layout do not', async () => {
  const { signal } = new AbortController();
  const table = (cell) => `<table><tr><th>Name</th></tr><tr><td>${cell}</td></tr></table>`;
  expect(await htmlToMarkdown(table('a long value'), signal)).toBe('| Name |\n| --- |\n| a long value |');
  expect(await htmlToMarkdown(table(table('<h1>Title</h1>')), signal)).toBe('Name\n\nName\n\n# Title');
});

const MEANINGS = [
  ['2<sup>31</sup> bytes of H<sub>2</sub>O', '2^{31} bytes of H_{2}O'],
  ['<del>10</del> <s>9</s> 8', '~~10~~ ~~9~~ 8'],
  ['<b>one</b>\ntwo <a href="/a_b">three</a>\nfour<br>five', '**one** two [three](/a_b) four\nfive'],
  ['<ol start="5"><li>five<li value="9">nine<ul><li>inner</ul><li>ten</ol>', '5. five\n9. nine\n   * inner\n10. ten'],
  ['<a href="/c"><div>Card</div><div>text</div></a>', '[Card text](/c)'],
  ['<ol reversed><li>two<li>one</ol>', '2. two\n1. one'],
  ['<ol><li>one<li><li>three</ol>', '3. three'],
  ['<details><summary>Sum</summary>Body</details>', 'Sum\n\nBody'],
  ['<dl><dt>term<dd>meaning</dl>', 'term\n\n: meaning'],
  ['<select><option>red<option>green</select>', 'red  green'],
  ['<ul><li><input type="checkbox" checked>done<li><input type="checkbox">open</ul>', '* [x] done\n* [ ] open'],
  ['snake_case a[0] C:\\dir <code>a &lt; b</code>', 'snake_case a[0] C:\\dir `a < b`'],
  ['<pre><span>if a:</span><br>  <b>b</b>\n\n\n  c</pre>', '```\nif a:\n  b\n\n\n  c\n```'],
  ['<pre><code class="language-md"><div>```</div><div>  x</div></code></pre>', '````md\n```\n  x\n````'],
  ['<math alttext="x^2"><msup><mi>x</mi><mn>2</mn></msup></math>', 'x^2'],
  ['see <img alt="a dot" src="data:image/png;base64,AAAA"> here<svg><text>drawn</text></svg>.', 'see a dot here.'],
  [
    '<table><caption>Sizes</caption><tr><th><th>B<th>C<tr><td rowspan="2">1<br>2<td colspan="2"><code>a | b | c</code>' +
      '<tr><td><p>3<p>4<td>10<sup>6</sup></table>',
    'Sizes\n|  | B | C |\n| --- | --- | --- |\n| 1<br>2 | `a \\| b \\| c` | ← |\n| ↑ | 3<br>4 | 10^{6} |',
  ],
  [`<ol>${'<li><p>some words</p>'.repeat(1200)}</ol>`, '1200. some words'],
];

test('a page keeps its numbers, its columns and the gaps between its words', async () => {
  const pages = MEANINGS.map(([html], index) => [`/${index}`, [200, { 'content-type': 'text/html' }, html]]);
  const { url } = await site(Object.fromEntries(pages));
  const { use } = await project();
  const results = texts(await use(pages.map((_, index) => fetch(`${url}/${index}`))));
  for (const [index, [, markdown]] of MEANINGS.entries()) expect.soft(results[index]).toContain(markdown);
});

test('a silent server is given up on', async () => {
  const { url, visits } = await site({});
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const fetching = runTool(webFetchTool({}), { url }, {});
  await expect.poll(() => visits).toEqual(['/']);
  timers.mock.calls.find(([, delay]) => delay === 30_000)[0]();
  await expect(fetching).rejects.toThrow('No complete answer came in 30 s');
});

test('WebSearch returns findings and sources, or the failure', async () => {
  const search = (content) => ({ type: 'web_search_tool_result', content });
  const page = { type: 'web_search_result', title: 'Docs', url: 'https://example.com/a', encrypted_content: 'bulk' };
  const consult = vi
    .fn()
    .mockResolvedValueOnce({
      content: [search([page, page]), { type: 'text', text: 'It is ' }, { type: 'text', text: '4.' }],
    })
    .mockResolvedValueOnce({ content: [search({ error_code: 'too_many_requests' })] });
  const input = { query: 'latest version', allowed_domains: ['example.com'], blocked_domains: [] };
  expect((await runTool(webSearchTool, input, { consult })).content).toBe(
    'It is 4.\n\nSources:\n- Docs: https://example.com/a',
  );
  expect(consult).toHaveBeenCalledWith(expect.stringContaining('latest version'), [
    { type: 'web_search_20250305', name: 'web_search', max_uses: 5, allowed_domains: ['example.com'] },
  ]);
  await expect(runTool(webSearchTool, input, { consult })).rejects.toThrow('too_many_requests');
});

test('WebSearch works on a gateway when --tools names it, and goes on after a pause', async () => {
  const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'q' } };
  const page = { type: 'web_search_result', title: 'Docs', url: 'https://example.com/a', encrypted_content: 'bulk' };
  const found = { type: 'web_search_tool_result', tool_use_id: search.id, content: [page] };
  const { api, run } = await project();
  const ask = call('WebSearch', { query: 'q' });
  api.script(ask, { content: [search], stop: 'pause_turn' }, [found, 'It is 4.'], ask, 'From memory: 3.', 'Done.');
  expect(await run([...UNATTENDED, '--tools', 'default,WebSearch'])).toMatchObject({ code: 0, stderr: '' });
  expect(api.requests[1].body.tools).toEqual([{ type: 'web_search_20250305', name: 'web_search', max_uses: 5 }]);
  expect(texts(api.requests[3].results)).toEqual(['It is 4.\n\nSources:\n- Docs: https://example.com/a']);
  expect(api.requests[3].text).not.toContain('bulk');
  expect(failures(api.requests[5].results)).toEqual([expect.stringContaining('No search was made')]);
});

test.each([
  ['shift_jis', '93fa967b', '日本'],
  ['gbk', 'd6d0cec4', '中文'],
  ['no-such-charset', 'c3a9', 'é'],
])('a page in %s is decoded', async (charset, hex, words) => {
  const { url } = await site({
    '/': [200, { 'content-type': `text/plain; charset=${charset}` }, Buffer.from(hex, 'hex')],
  });
  const { use } = await project();
  expect(texts(await use([fetch(url)]))).toEqual([words]);
});
