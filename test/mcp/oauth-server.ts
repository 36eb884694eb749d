import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** An MCP server that is its own authorization server. A refresh token is good once, and its tool needs `state.needs`. */
export async function startProtected() {
  const state = { url: '', valid: new Map(), renewable: new Map(), needs: 'read', paths: [] };
  let asked;
  function issue(scope) {
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID(), token_type: 'Bearer', scope };
    state.valid.set(tokens.access_token, scope);
    state.renewable.set(tokens.refresh_token, scope);
    return [200, tokens];
  }
  const routes = {
    '/resource': () => [200, { resource: state.url, authorization_servers: [base] }],
    '/.well-known/oauth-authorization-server': () => [
      200,
      {
        issuer: base,
        authorization_endpoint: `${base}/authorize`,
        token_endpoint: `${base}/token`,
        registration_endpoint: `${base}/register`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      },
    ],
    '/register': ({ body }) => [201, { ...JSON.parse(body), client_id: 'registered' }],
    '/authorize'({ query }) {
      asked = Object.fromEntries(query);
      return [302, {}, { location: `${asked.redirect_uri}?code=granted&state=${asked.state}` }];
    },
    '/token'({ body }) {
      const form = new URLSearchParams(body);
      const scope = state.renewable.get(form.get('refresh_token'));
      if (state.renewable.delete(form.get('refresh_token'))) return issue(scope);
      const challenge = createHash('sha256')
        .update(form.get('code_verifier') ?? '')
        .digest('base64url');
      return challenge === asked.code_challenge ? issue(asked.scope) : [400, { error: 'invalid_grant' }];
    },
    '/mcp'({ body, headers }) {
      const refusal = (status, more) => [
        status,
        {},
        { 'www-authenticate': `Bearer ${more}, resource_metadata="${base}/resource"` },
      ];
      const scope = state.valid.get(headers.authorization?.slice('Bearer '.length));
      if (!scope) return refusal(401, 'scope="read"');
      if (!body) return [405, {}];
      const { id, method } = JSON.parse(body);
      if (method === 'tools/call' && !scope.includes(state.needs))
        return refusal(403, `error="insufficient_scope", scope="${state.needs}"`);
      const result = {
        initialize: {
          protocolVersion: '2025-11-25',
          capabilities: { tools: {} },
          serverInfo: { name: 's', version: '1' },
        },
        'tools/list': { tools: [{ name: 'scope', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: scope }] },
      }[method];
      if (id === undefined) return [202, {}];
      return [200, { jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'unknown' } }) }];
    },
  };
  async function respond(request, response) {
    const { pathname, searchParams: query } = new URL(request.url, base);
    state.paths.push(pathname);
    const [status, json, headers] = routes[pathname]?.({
      query,
      headers: request.headers,
      body: await text(request),
    }) ?? [404, {}];
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(json));
  }
  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const base = `http://127.0.0.1:${server.address().port}`;
  state.url = `${base}/mcp`;
  onTestFinished(() => server.close().closeAllConnections());
  return state;
}
