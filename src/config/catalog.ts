import { basename, dirname } from 'node:path';
import { isObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Skipped } from '../core/section.ts';
import { printable, singleSpaced } from '../core/text.ts';
import { realPath } from '../host/files.ts';
import {
  type CatalogSources,
  type Definition,
  filesIn,
  inlineCommands,
  type Root,
  rootsOf,
  skillsIn,
} from './definition-files.ts';
import { type AgentType, agentFrom, BUILT_IN_AGENTS, type Skill, skillFrom, splitShellLines } from './definitions.ts';
import { Fields } from './fields.ts';
import type { Document } from './frontmatter.ts';
import { hooksFrom } from './frontmatter-hooks.ts';
import { builtInStyles, type OutputStyle, styleFrom } from './output-styles.ts';
import { fillVariables, withOptionSlots } from './plugins.ts';
import { rescanning, type Scan } from './scan.ts';
import { isMarkdown } from './text-files.ts';

/** The skills and agent types on disk, as they are now. Cheap enough for every step. */
export interface Catalog {
  /** The same array until a file behind it changes. */
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  outputStyles(): readonly OutputStyle[];
  /** Skills, agent types and what was skipped of either, from one look at the disk. */
  listed(): { skills: readonly Skill[]; agentTypes: readonly AgentType[]; skipped: Skipped[] };
  skipped(kind?: 'skills' | 'agentTypes' | 'outputStyles'): Skipped[];
}

export function createCatalog(context: CatalogSources): Catalog {
  const { options, files, settings } = context;
  const { managed, user, project, plugins, shared } = rootsOf(context);
  const given = Object.entries(options.agents ?? {}).map(([name, fields]) => givenAgent(name, fields));

  function findSkills(scan: Scan): Skill[] {
    if (options.disableSlashCommands) return [];
    const roots = [...managed, ...user, ...project, ...plugins];
    const skills = [...roots, ...shared].flatMap((root) => skillsIn(root, scan));
    const commands = roots.flatMap((root) => [...filesIn(root, 'commands', scan), ...inlineCommands(root, scan)]);
    return firstOfEachName([...skills, ...commands].map(toSkill), scan).flatMap((skill) => {
      const isChosen =
        options.skills?.some((name) => `:${skill.name}`.endsWith(`:${name}`) || skill.aliases.includes(name)) ?? true;
      if (!isChosen) return scan.skip(skill.origin, 'the skills option does not name it');
      const override = [skill.name, ...skill.aliases].map((name) => settings.skillOverrides?.[name]).find(Boolean);
      if (override === 'off') return scan.skip(skill.origin, 'skillOverrides turns it off');
      if (override === 'user-invocable-only') return { ...skill, modelInvocable: false };
      return override === 'name-only' ? { ...skill, description: '' } : skill;
    });
  }

  function findAgentTypes(scan: Scan): AgentType[] {
    const inRoots = (roots: Root[]): AgentType[] =>
      roots.flatMap((root) => filesIn(root, 'agents', scan)).flatMap((definition) => toAgent(definition, scan));
    const all = [...inRoots(managed), ...given, ...inRoots([...project, ...user, ...plugins])];
    return withBuiltIn(BUILT_IN_AGENTS, firstOfEachName(all, scan));
  }

  function findStyles(scan: Scan): OutputStyle[] {
    const roots = [...managed, ...project, ...user, ...plugins];
    // A style goes into the prompt unasked, so a project's link must not pass a secret file off as one.
    const styles = roots
      .flatMap((root) => filesIn(root, 'output-styles', scan))
      .flatMap((one) =>
        one.linked && !isMarkdown(realPath(one.origin))
          ? scan.skip(one.origin, 'it links to no Markdown file')
          : toStyle(one),
      );
    return withBuiltIn(builtInStyles(), firstOfEachName(styles, scan));
  }

  const scans = {
    skills: rescanning(files, findSkills),
    agentTypes: rescanning(files, findAgentTypes),
    outputStyles: rescanning(files, findStyles),
  };
  const listed: Catalog['listed'] = () => {
    const [skills, types] = [scans.skills(), scans.agentTypes()];
    return { skills: skills.found, agentTypes: types.found, skipped: [...skills.skipped, ...types.skipped] };
  };
  return {
    listed,
    skills: () => scans.skills().found,
    agentTypes: () => scans.agentTypes().found,
    outputStyles: () => scans.outputStyles().found,
    skipped: (kind) => (kind ? [...scans[kind]().skipped] : listed().skipped),
  };
}

function withBuiltIn<Named extends { name: string }>(builtIn: Named[], found: Named[]): Named[] {
  return [...builtIn.filter(({ name }) => !found.some((own) => own.name === name)), ...found];
}

export function findSkill(skills: readonly Skill[], name: string): Skill | undefined {
  return skills.find((known) => known.name === name) ?? skills.find(({ aliases }) => aliases.includes(name));
}

export function findAgentType(catalog: Catalog, name: string): AgentType {
  const types = catalog.agentTypes();
  const type =
    types.find((known) => known.name === name) ??
    types.find((known) => known.name.toLowerCase() === name.toLowerCase()) ??
    types.find((known) => known.name.endsWith(`:${name}`));
  if (type) return type;
  throw new UsageError(`There is no agent type "${name}". Use one of: ${types.map((known) => known.name).join(', ')}.`);
}

function firstOfEachName<Named extends { name: string; origin: string }>(all: Named[], scan: Scan): Named[] {
  const winners = new Map<string, Named>();
  for (const named of all) {
    const winner = winners.get(named.name);
    if (!winner) winners.set(named.name, named);
    else if (realPath(winner.origin) !== realPath(named.origin))
      scan.skip(named.origin, `${winner.origin} has the same name`);
  }
  return [...winners.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A name can be typed after a slash, and shown on one line. */
function fullName({ plugin }: Root, name: string): string {
  return (plugin ? `${plugin.name}:${name}` : name).replace(/[\s/\p{Cc}]+/gu, '-');
}

function hooksIn({ root, origin, fields }: Definition, own?: Record<string, string>): Skill['hooks'] {
  return hooksFrom(
    fields,
    { origin, variables: { ...root.plugin?.variables, ...root.plugin?.secrets, ...own } },
    root.guard?.trust,
  );
}

function toSkill(definition: Definition): Skill {
  const { root, origin, linked } = definition;
  const name = fullName(root, definition.name);
  const own = [definition.name, definition.otherName ?? definition.name];
  // A plugin's skill also answers to its names without the plugin's.
  const names = new Set([root, { folder: root.folder }].flatMap((owner) => own.map((one) => fullName(owner, one))));
  const body = root.plugin ? withOptionSlots(definition.body) : definition.body;
  const skill = {
    ...skillFrom(name, origin, { ...definition, body }),
    aliases: [...names].slice(1),
    linked,
    variables: root.plugin?.variables,
    hooks: hooksIn(definition, { CLAUDE_SKILL_DIR: dirname(origin) }),
  };
  const commands = splitShellLines(skill.body).filter((_piece, index) => index % 2 === 1);
  const items = [
    ...commands.map((command) => ({ kind: 'shell line', origin, description: `/${name} runs: ${command}` })),
    ...skill.allowedTools.map((rule) => ({ kind: 'allow rule', origin, description: `/${name} allows: ${rule}` })),
  ];
  const withheld = items.filter((item) => root.guard && !root.guard.trust.allows(item));
  return withheld.length === 0 ? skill : { ...skill, allowedTools: [], untrusted: true };
}

/** With the variables of its plugin filled in. */
function filled({ root: { plugin }, fields, body }: Definition): Document {
  return { fields, body: plugin ? fillVariables(withOptionSlots(body), plugin) : body };
}

function toStyle(definition: Definition): OutputStyle {
  const { root, origin, fields } = definition;
  const name = printable(singleSpaced(fields.text('name') ?? definition.name));
  const style = styleFrom(root.plugin ? `${root.plugin.name}:${name}` : name, origin, filled(definition));
  return { ...style, forced: root.plugin && fields.flag('forceforplugin') };
}

function toAgent(definition: Definition, scan: Scan): AgentType | [] {
  const { root, origin, fields } = definition;
  if (!fields.text('name') && !fields.text('description')) {
    return scan.skip(origin, 'an agent needs frontmatter with a name and a description');
  }
  const name = fullName(root, fields.text('name') ?? basename(origin).replace(/\.md$/i, ''));
  const agent = { ...agentFrom(name, origin, filled(definition)), hooks: hooksIn(definition) };
  const mode = agent.permissionMode;
  if (!mode || mode === 'plan') return agent;
  const item = { kind: 'permission mode', origin, description: `agent ${name} runs in the mode ${mode}` };
  const keepsMode = root.guard ? root.guard.trust.allows(item) : !root.plugin;
  return keepsMode ? agent : { ...agent, permissionMode: undefined };
}

function givenAgent(name: string, given: unknown): AgentType {
  if (!isObject(given) || typeof given.prompt !== 'string') {
    throw new UsageError(`--agents: "${name}" must be an object with a "description" and a "prompt".`);
  }
  const [origin, fields] = ['--agents', new Fields(given)];
  return { ...agentFrom(name, origin, { fields, body: given.prompt }), hooks: hooksFrom(fields, { origin }) };
}
