import { randomUUID } from 'node:crypto';
import type { Prompt } from '../../agent/inbox.ts';
import { toolContext } from '../../agent/tool-context.ts';
import type { Skill } from '../../config/catalog.ts';
import { textOf } from '../../core/blocks.ts';
import { asPlainText, textPart } from '../../core/text.ts';
import type { Command, Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import { say, shortNameOf } from './tool.ts';

/** The skills and command files that the user may start with `/name`. */
export function skillCommands({ catalog }: Runtime): Command[] {
  const skills = catalog.skills();
  const taken = new Set(skills.map(({ name }) => name));
  return skills
    .filter((skill) => skill.userInvocable)
    .map((skill) => {
      const shortName = shortNameOf(skill);
      return {
        name: skill.name,
        description: skill.description,
        argumentHint: skill.argumentHint,
        aliases: shortName && !taken.has(shortName) ? [shortName] : [],
        expands: !skill.forkAgent,
        run: (invocation) => startSkill(skill, invocation),
      };
    });
}

async function startSkill(skill: Skill, { runtime, args, signal }: Invocation): Promise<Omit<Prompt, 'typed'>> {
  const { agent, config, nursery } = runtime;
  const { name, origin, forkAgent } = skill;
  const { expandSkill, runForked } = await import('./invoke.ts');
  const use = { agent, config, nursery, skill, args, context: toolContext(agent, `skill_${randomUUID()}`, signal) };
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
