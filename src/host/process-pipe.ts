import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadExeca, SYSTEM } from './execa.ts';

// Node gives a child sockets for its output, and on Linux `echo > /dev/stderr` cannot open a socket.
// A FIFO that has been unlinked is a real pipe, and it can be opened again and again through /proc.

export type Pipe = { reader: Socket; writer: number };

const READ = constants.O_RDONLY | constants.O_NONBLOCK;
const idleFifos: number[] = [];

function makeFifo(): number {
  const folder = mkdtempSync(join(tmpdir(), 'mini-agent-'));
  try {
    loadExeca().execaSync('mkfifo', [join(folder, 'pipe')], SYSTEM);
    return openSync(join(folder, 'pipe'), READ);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Undefined off Linux, where a socket will do, and where no FIFO can be made. The caller closes `writer`. */
export function openPipe(): Pipe | undefined {
  if (process.platform !== 'linux') return undefined;
  try {
    const fifo = idleFifos.pop() ?? makeFifo();
    const fd = openSync(`/proc/self/fd/${fifo}`, READ);
    const writer = openSync(`/proc/self/fd/${fifo}`, constants.O_WRONLY);
    const reader = new Socket({ fd, writable: false });
    // Only a pipe that every writer has left can serve the next command.
    reader.on('close', () => (reader.readableEnded ? idleFifos.push(fifo) : closeSync(fifo)));
    return { reader, writer };
  } catch {
    return undefined;
  }
}
