import say from '../../../prompts/commands.md';
import { DEFAULT_AGENT_TYPE, type Skill } from '../../config/definitions.ts';
import type { Command } from '../command.ts';
import { skillCommand } from '../skills/commands.ts';

/** A fresh context has none of the author's assumptions, and its reading stays out of the conversation. */
const REVIEWER = { forkAgent: DEFAULT_AGENT_TYPE, disallowedTools: ['Edit', 'Write', 'NotebookEdit'] };

/** Runs as a skill does, but the model is not told of it, so it costs nothing until it is used. */
function builtIn(name: string, description: string, body: string, more?: Partial<Skill>): Command {
  return skillCommand({
    name,
    description,
    body,
    origin: 'prompts/commands.md',
    argumentHint: '[pull request, branch or path]',
    aliases: [],
    argumentNames: [],
    allowedTools: [],
    disallowedTools: [],
    modelInvocable: false,
    userInvocable: true,
    ...more,
  });
}

export function reviewCommands(): Command[] {
  const changes = say('changes');
  return [
    builtIn('review', 'Have a subagent look for bugs in the changes', say('review', { changes }), {
      ...REVIEWER,
      aliases: ['code-review'],
    }),
    builtIn('security-review', 'Have a subagent look for vulnerabilities', say('security-review'), REVIEWER),
    builtIn('simplify', 'Clean up the changed code', say('simplify', { changes })),
  ];
}
