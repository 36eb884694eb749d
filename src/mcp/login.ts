import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { unlessAborted } from '../core/abort.ts';
import { codeOf } from '../core/errors.ts';
import type { OAuth } from './oauth.ts';

/** How a front end takes the user to the sign-in page. */
export interface Visitor {
  signal: AbortSignal;
  /** `paste` takes the address that a browser on another machine ended at, and says whether it is the right one. */
  show(page: URL, paste: (address: string) => boolean): void;
}

const WAIT_MINUTES = 10;

/** Signs in through a browser, whose redirect comes to a loopback port. */
export async function login(oauth: OAuth, visitor: Visitor): Promise<void> {
  const listener = (await import('node:http')).createServer();
  await once(listener.listen(oauth.callbackPort, '127.0.0.1'), 'listening').catch((error: unknown) => {
    throw codeOf(error) === 'EADDRINUSE' ? new Error(`Its callbackPort ${oauth.callbackPort} is in use.`) : error;
  });
  const redirectUrl = `http://localhost:${(listener.address() as AddressInfo).port}/callback`;
  let timer: NodeJS.Timeout | undefined;
  const visit = (page: URL, state: string): Promise<URLSearchParams> =>
    new Promise((resolve, reject) => {
      timer = setTimeout(reject, WAIT_MINUTES * 60_000, new Error(`No answer came in ${WAIT_MINUTES} minutes.`));
      // Any page can send a browser here, and only the right one knows the state.
      const take = (address: string): boolean => {
        const query = new URLSearchParams(/\?([^#\s]*)/.exec(address)?.[1]);
        if (query.get('state') === state) resolve(query);
        return query.get('state') === state;
      };
      listener.on('request', ({ url = '' }, response) => {
        const taken = take(url);
        response.writeHead(taken ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' });
        response.end(taken ? 'You can close this page and go back to mini-agent.' : 'This is not the awaited sign-in.');
      });
      visitor.show(page, take);
    });
  try {
    await unlessAborted(oauth.signIn(redirectUrl, visit), visitor.signal);
  } finally {
    clearTimeout(timer);
    listener.close().closeAllConnections();
  }
}
