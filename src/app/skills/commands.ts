import { randomUUID } from 'node:crypto';
import say from '../../../prompts/skills.md';
import type { Prompt } from '../../agent/inbox.ts';
import type { Catalog } from '../../config/catalog.ts';
import type { Skill } from '../../config/definitions.ts';
import { textOf } from '../../core/blocks.ts';
import { asPlainText, textPart } from '../../core/text.ts';
import type { Command, Invocation } from '../command.ts';
import { expandSkill, runForked } from './invoke.ts';

/** The skills and command files that the user may start with `/name`. */
export function skillCommands(catalog: Catalog): Command[] {
  const skills = catalog.skills();
  const taken = new Set(skills.map(({ name }) => name));
  return skills
    .filter((skill) => skill.userInvocable)
    .map((skill) => ({
      ...skillCommand(skill),
      aliases: skill.aliases.filter((alias) => !taken.has(alias)),
      expansionType: 'slash_command',
    }));
}

export function skillCommand(skill: Skill): Command {
  const { name, description, argumentHint, aliases, forkAgent } = skill;
  return {
    name,
    description,
    argumentHint,
    aliases,
    expands: !forkAgent,
    run: (invocation) => startSkill(skill, invocation),
  };
}

async function startSkill(
  skill: Skill,
  { runtime: { agent }, args, signal }: Invocation,
): Promise<Omit<Prompt, 'typed'>> {
  const { name, origin, forkAgent } = skill;
  const use = { agent, skill, args, invokedBy: 'user', callId: `skill_${randomUUID()}`, signal } as const;
  const expansion = await expandSkill(use);
  if (!forkAgent) {
    const { text, attached } = expansion;
    const part = textPart({ section: 'skill', origin }, asPlainText(`${say('typed', { name })}\n\n${text}`));
    return { parts: [...attached.parts, part], files: attached.files };
  }
  const { content, isError } = await runForked(use, forkAgent, expansion);
  if (isError) throw new Error(textOf(content));
  const text = say('report', { typed: `/${name} ${args}`.trim(), report: textOf(content) });
  return { parts: [textPart({ section: 'conversation', origin }, asPlainText(text))] };
}
