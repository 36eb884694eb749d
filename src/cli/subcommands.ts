import type { Lifetime } from './lifetime.ts';

interface Subcommand {
  name: string;
  summary: string;
  /** `run` takes the arguments after the name and resolves to the exit code. */
  load(): Promise<{ run(args: string[], lifetime: Lifetime): Promise<number> }>;
}

export const SUBCOMMANDS: Subcommand[] = [
  { name: 'prompt', summary: 'show the exact request, without calling a model', load: () => import('./prompt.ts') },
  { name: 'sessions', summary: 'list, search, export and delete conversations', load: () => import('./sessions.ts') },
  { name: 'rewind', summary: 'undo the last turn', load: () => import('./rewind.ts') },
  { name: 'trust', summary: "turn on this project's hooks, servers and allow rules", load: () => import('./trust.ts') },
  { name: 'mcp', summary: 'add, list and remove MCP servers', load: () => import('./mcp.ts') },
];
