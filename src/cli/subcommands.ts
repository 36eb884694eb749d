import { runAcp } from './acp.ts';
import { runImport } from './import.ts';
import type { Lifetime } from './lifetime.ts';
import { runLogin, runLogout } from './login.ts';
import { runMcp } from './mcp.ts';
import { runPlugin } from './plugin.ts';
import { runInspector } from './prompt.ts';
import { runRewind } from './rewind.ts';
import { runSessions } from './sessions.ts';
import { runTrust } from './trust.ts';

interface Subcommand {
  name: string;
  summary: string;
  /** Takes the arguments after the name, and resolves to the exit code. */
  run(args: string[], lifetime: Lifetime): Promise<number>;
}

export const SUBCOMMANDS: Subcommand[] = [
  { name: 'prompt', summary: 'show the exact request, without calling a model', run: runInspector },
  { name: 'sessions', summary: 'list, search, export and delete conversations', run: runSessions },
  { name: 'rewind', summary: 'undo the last turn', run: runRewind },
  { name: 'login', summary: 'store an API key', run: runLogin },
  { name: 'logout', summary: 'remove the stored key', run: runLogout },
  { name: 'trust', summary: "turn on this project's hooks, servers and allow rules", run: runTrust },
  { name: 'mcp', summary: 'add, list and remove MCP servers', run: runMcp },
  { name: 'plugin', summary: 'install and manage plugins and marketplaces', run: runPlugin },
  { name: 'import', summary: 'copy conversations, memory and MCP servers from Claude Code', run: runImport },
  { name: 'acp', summary: 'serve an editor such as Zed, JetBrains or Neovim', run: runAcp },
];
