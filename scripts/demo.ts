import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { PROJECT, PROMPT, REPLIES } from '../test/support/failing-test.ts';
import { startFakeApi } from '../test/support/fake-api.ts';
import { COMMAND, createSandbox } from '../test/support/sandbox.ts';

const atReadingPace = (step) => (request) => ({
  content: typeof step === 'function' ? step(request) : step,
  pieceSize: 6,
  pieceDelayMs: 25,
});

const api = await startFakeApi(...REPLIES.map(atReadingPace));
api.otherwise = atReadingPace('The script ends here, and no model is connected. Try `/context`, `/rewind` or `/exit`.');
const sandbox = createSandbox(api.url, 'stats');
sandbox.write(PROJECT);

console.log(`Demo: the replies are scripted. No model, key or network is used.
The REPL and its tools are real, and work on a temporary sample project.\n`);

const { TERM, COLORTERM, NO_COLOR } = process.env;
const env = { ...sandbox.env, TERM, COLORTERM, NO_COLOR };
// Without a terminal there is nobody to ask.
const flags = process.stdin.isTTY && process.stdout.isTTY ? [] : ['--allowedTools=Edit,Bash'];
await once(spawn(COMMAND, [PROMPT, ...flags], { cwd: sandbox.project, env, stdio: 'inherit' }), 'exit');
api.close();
sandbox.remove();
