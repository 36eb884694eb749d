import { Server } from 'node:net';

// Preloaded into a server that would listen on every interface: binds it to loopback, and tells the parent its port.

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, Number(process.env.LOOPBACK_PORT ?? 0), '127.0.0.1', () =>
    process.send(this.address().port),
  );
};
