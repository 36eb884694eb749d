import { appendFileSync } from 'node:fs';
import { createMessageConnection } from 'vscode-jsonrpc/node';

// Pushes an error for each line that holds "bad". The argument makes it misbehave.
const [fault] = process.argv.slice(2);
appendFileSync('server-pids', `${process.pid}\n`);
const rpc = createMessageConnection(process.stdin, process.stdout);

function push({ uri, version }, text) {
  if (fault === 'crash' && text.includes('crash')) process.exit(3);
  const diagnostics = text.split('\n').flatMap((message, line) => {
    const severity = message.includes('bad') ? 1 : 2;
    return { message, severity, range: { start: { line, character: 0 }, end: { line, character: 1 } } };
  });
  setTimeout(
    () => void rpc.sendNotification('textDocument/publishDiagnostics', { uri, version, diagnostics }),
    fault === 'slow' && version > 1 ? 1500 : 0,
  );
}

rpc.onRequest('initialize', () => (fault === 'hang' ? new Promise(() => {}) : { capabilities: {} }));
rpc.onNotification('textDocument/didOpen', ({ textDocument }) => push(textDocument, textDocument.text));
rpc.onNotification('textDocument/didChange', (change) => push(change.textDocument, change.contentChanges[0].text));
rpc.listen();
