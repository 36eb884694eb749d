import { randomUUID } from 'node:crypto';
import type { AuthProvider, OAuthClientProvider, OAuthDiscoveryState } from '@modelcontextprotocol/client';
import type { RemoteDefinition } from '../config/mcp-definition.ts';
import { type Fetch, fullFetch } from '../host/fetch.ts';
import { Credentials, type SignIn } from './credentials.ts';
import type { McpHost } from './host.ts';

/** Stands in while a token is renewed, where no browser is sent anywhere. */
const UNUSED_REDIRECT = 'http://localhost/callback';

/** OAuth for one server, through the official client. Only `signIn` registers a client or needs a person. */
export class OAuth implements AuthProvider {
  readonly #credentials: Credentials;
  readonly #fetch: Fetch;
  #sent: string | undefined;

  constructor(
    name: string,
    private readonly definition: RemoteDefinition,
    host: Pick<McpHost, 'stateDir' | 'env'>,
  ) {
    this.#credentials = new Credentials(host.stateDir, name, definition.url);
    const fetch = fullFetch(host.env);
    this.#fetch = (url, init) => fetch(url, { ...init, signal: init?.signal ?? AbortSignal.timeout(30_000) });
  }

  get callbackPort(): number {
    return this.definition.oauth.callbackPort ?? 0;
  }

  /** A service signs in with its own secret or key, and with no person. */
  get isService(): boolean {
    return this.definition.oauth.grantType === 'client_credentials';
  }

  async token(): Promise<string | undefined> {
    return (this.#sent = this.#credentials.read().tokens?.access_token);
  }

  /** Keeps what a 401 or 403 asks for. */
  async noteRefusal(response: Response): Promise<void> {
    const sdk = await import('./sdk.ts');
    const { scope, resourceMetadataUrl } = sdk.extractWWWAuthenticateParams(response);
    if (!scope && !resourceMetadataUrl) return;
    const saved = this.#credentials.read();
    await this.#credentials.save({
      scope: scope ? sdk.computeScopeUnion(saved.scope, saved.tokens?.scope, scope) : saved.scope,
      resourceMetadataUrl: resourceMetadataUrl?.href ?? saved.resourceMetadataUrl,
    });
  }

  async onUnauthorized(): Promise<void> {
    const { UnauthorizedError } = await import('./sdk.ts');
    const refused = this.#sent;
    if (!refused && !this.isService) throw new UnauthorizedError();
    // This also makes the folder that the lock needs.
    await this.#credentials.save({});
    await this.#credentials.inTurn(async () => {
      const { client, tokens, discovery } = this.#credentials.read();
      if (tokens && tokens.access_token !== refused) return;
      if (!tokens?.refresh_token && !this.isService) throw new UnauthorizedError();
      const signIn: SignIn = { client, tokens, discovery };
      const provider = await this.#provider(signIn, this.isService ? undefined : UNUSED_REDIRECT);
      provider.invalidateCredentials = () => {
        throw new UnauthorizedError();
      };
      if ((await this.#authorize(provider)) !== 'AUTHORIZED') throw new UnauthorizedError();
      await this.#credentials.save(signIn);
    });
  }

  /** `visit` takes the user to a page, and resolves to the query of the redirect that has `state`. */
  async signIn(redirectUrl: string, visit: (page: URL, state: string) => Promise<URLSearchParams>): Promise<void> {
    // The sign-in that is stored stays good until this one is complete.
    const signIn: SignIn = {};
    const provider = await this.#provider(signIn, redirectUrl);
    const state = randomUUID();
    let query = new URLSearchParams();
    provider.state = () => state;
    provider.redirectToAuthorization = async (page) => {
      query = await visit(page, state);
    };
    await this.#authorize(provider).catch(async (error: { expected?: string }) => {
      // Servers of the 2025-03 protocol may name an issuer below their own origin, which is no other party.
      const { origin } = this.definition.url;
      if (error.expected !== `${origin}/`) throw error;
      signIn.discovery = await this.#discoveryAt(`${origin}/.well-known/oauth-authorization-server`);
      if (!signIn.discovery.authorizationServerUrl.startsWith(`${origin}/`)) throw error;
      return this.#authorize(provider);
    });
    const authorizationCode = query.get('code');
    if (!authorizationCode)
      throw new Error(query.get('error_description') ?? query.get('error') ?? 'No code came back.');
    await this.#authorize(provider, { authorizationCode, iss: query.get('iss') ?? undefined });
    await this.#credentials.save(signIn);
  }

  /** False when there was no sign-in. */
  async signOut(): Promise<boolean> {
    const { tokens, secret } = this.#credentials.read();
    await this.#credentials.forget(secret);
    return tokens !== undefined;
  }

  async #authorize(
    provider: OAuthClientProvider,
    answer?: { authorizationCode: string; iss?: string },
  ): Promise<string> {
    const { auth } = await import('./sdk.ts');
    const { scope, resourceMetadataUrl } = this.#credentials.read();
    return auth(provider, {
      serverUrl: this.definition.url,
      scope: this.definition.oauth.scopes ?? scope,
      resourceMetadataUrl: resourceMetadataUrl ? new URL(resourceMetadataUrl) : undefined,
      fetchFn: this.#fetch,
      ...answer,
    });
  }

  /** The client's view of `signIn`, which it changes in memory. */
  async #provider(signIn: SignIn, redirectUrl: string | undefined): Promise<OAuthClientProvider> {
    const { createPrivateKeyJwtAuth } = await import('./sdk.ts');
    const { clientId, clientSecret, clientMetadataUrl, privateKey, algorithm = 'RS256' } = this.definition.oauth;
    if (clientId) {
      const client_secret = clientSecret ?? this.#credentials.read().secret;
      signIn.client = { client_id: clientId, client_secret, issuer: signIn.client?.issuer };
    }
    const { authServerMetadataUrl } = this.definition.oauth;
    if (authServerMetadataUrl) signIn.discovery ??= await this.#discoveryAt(authServerMetadataUrl);
    let verifier = '';
    return {
      redirectUrl,
      clientMetadataUrl,
      sdkLogger: {},
      clientMetadata: {
        client_name: 'mini-agent',
        redirect_uris: redirectUrl ? [redirectUrl] : [],
        grant_types: redirectUrl ? ['authorization_code', 'refresh_token'] : ['client_credentials'],
        response_types: ['code'],
        token_endpoint_auth_method: 'none',
      },
      clientInformation: () => signIn.client,
      saveClientInformation: (client) => void (signIn.client = client),
      tokens: () => signIn.tokens,
      saveTokens: (tokens) => void (signIn.tokens = tokens),
      discoveryState: () => signIn.discovery,
      saveDiscoveryState: (discovery) => void (signIn.discovery = discovery),
      codeVerifier: () => verifier,
      saveCodeVerifier: (given) => void (verifier = given),
      redirectToAuthorization() {},
      prepareTokenRequest: (scope) =>
        redirectUrl ? undefined : new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
      addClientAuthentication:
        privateKey && clientId
          ? createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey, alg: algorithm })
          : undefined,
    };
  }

  async #discoveryAt(url: string): Promise<OAuthDiscoveryState> {
    const metadata = await (await this.#fetch(url)).json().catch(() => undefined);
    if (!metadata?.issuer) throw new Error(`${url} holds no OAuth metadata.`);
    return { authorizationServerUrl: metadata.issuer, authorizationServerMetadata: metadata };
  }
}
