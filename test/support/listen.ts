import { once } from 'node:events';

/** Starts an HTTP server on a free loopback port. `close` also ends kept connections, which would hold the process. */
export async function listenOnLoopback(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
