// A hook gets the call as JSON on stdin. Exit code 2 blocks the call, and the model reads stderr.
import { json } from 'node:stream/consumers';

const { tool_input: input } = await json(process.stdin);
if (/(\.lock|-lock\.json|-lock\.yaml)$/.test(input.file_path)) {
  console.error('Lockfiles are generated. Change the manifest and run the package manager.');
  process.exit(2);
}
