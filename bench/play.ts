import { text } from 'node:stream/consumers';
import { startRelay, takeTurn } from './relay.ts';

const USAGE = `Usage: npm run -s play -- ACTION FOLDER
  serve FOLDER [COMMAND]   start a relay for any agent, and print its URL
  show FOLDER              wait for a request, and print its new part
  reply FOLDER             answer it with stdin, then do as show does
A reply is words, then any number of calls, each starting a line: CALL Read {"file_path": "a.txt"}`;

const [action, folder, command] = process.argv.slice(2);
try {
  if (!folder || !['serve', 'show', 'reply'].includes(action)) throw new Error(USAGE);
  if (action === 'serve') console.log((await startRelay(folder, command)).url);
  else console.log(await takeTurn(folder, action === 'reply' ? await text(process.stdin) : undefined));
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
