import { existsSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { isObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { Skipped } from '../core/section.ts';
import { isInside, realPath } from '../host/files.ts';
import { type AgentType, agentFrom, BUILT_IN_AGENTS, type Skill, skillFrom, splitShellLines } from './definitions.ts';
import { Fields } from './fields.ts';
import { type Document, documentOf } from './frontmatter.ts';
import type { Where } from './instructions.ts';
import { isUserFolder, projectConfigFolders } from './places.ts';
import { declaredPaths, type Plugin } from './plugins.ts';
import { rescanning, type Scan } from './scan.ts';
import type { Settings } from './settings.ts';
import { BROKEN_LINK, isMarkdown } from './text-files.ts';
import { NEEDS_TRUST, type Trust } from './trust.ts';

/** The skills and agent types on disk, as they are now. Cheap enough for every step. */
export interface Catalog {
  /** The same array until a file behind it changes. */
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  skipped(kind?: 'skills' | 'agentTypes'): Skipped[];
}

export type CatalogSources = Where & { options: Options; plugins: Plugin[]; settings: Settings };

/** A folder that holds `skills`, `commands` and `agents`. */
interface Root {
  folder: string;
  plugin?: Plugin;
  /** For a project's folder, whose items need trust, and so do links that leave `bound`. */
  guard?: { trust: Trust; bound: string };
}

/** A skill's, command's or agent's file. */
interface Definition extends Document {
  root: Root;
  origin: string;
  /** What its place calls it. */
  name: string;
  linked: boolean;
}

export function createCatalog(context: CatalogSources): Catalog {
  const { options, sources, trust, files } = context;
  const added = (options.addDir ?? [])
    .map((folder) => realPath(resolve(context.cwd, folder)))
    .map((bound) => ({ folder: join(bound, '.claude'), guard: { trust, bound } }))
    .filter(({ folder }) => !isUserFolder(context, folder));
  const nearestFirst = projectConfigFolders(context)
    .toReversed()
    .map((folder) => ({ folder, guard: { trust, bound: context.projectRoot } }));
  const managed = context.managedDirs.toReversed().map((folder) => ({ folder: join(folder, '.claude') }));
  const user = sources.has('user') ? [{ folder: context.stateDir }, { folder: context.claudeDir }] : [];
  const project = sources.has('project') ? [...nearestFirst, ...added] : [];
  const plugins = context.plugins.map((plugin) => ({ folder: plugin.root, plugin }));
  const given = Object.entries(options.agents ?? {}).map(([name, fields]) => givenAgent(name, fields));

  const scans = {
    skills: rescanning(files, (scan) => {
      const roots = options.disableSlashCommands ? [] : [...managed, ...user, ...project, ...plugins];
      const skills = roots.flatMap((root) => skillsIn(root, scan));
      const commands = roots.flatMap((root) => filesIn(root, 'commands', scan));
      return firstOfEachName([...skills, ...commands].map(toSkill), scan).flatMap((skill) => {
        const isChosen = options.skills?.some((name) => `:${skill.name}`.endsWith(`:${name}`)) ?? true;
        if (!isChosen) return scan.skip(skill.origin, 'the skills option does not name it');
        const override = context.settings.skillOverrides?.[skill.name];
        if (override === 'off') return scan.skip(skill.origin, 'skillOverrides turns it off');
        if (override === 'user-invocable-only') return { ...skill, modelInvocable: false };
        return override === 'name-only' ? { ...skill, description: '' } : skill;
      });
    }),
    agentTypes: rescanning(files, (scan) => {
      const inRoots = (roots: Root[]): AgentType[] =>
        roots.flatMap((root) => filesIn(root, 'agents', scan)).flatMap((definition) => toAgent(definition, scan));
      const found = firstOfEachName(
        [...inRoots(managed), ...given, ...inRoots([...project, ...user, ...plugins])],
        scan,
      );
      return [...BUILT_IN_AGENTS.filter(({ name }) => !found.some((type) => type.name === name)), ...found];
    }),
  };
  return {
    skills: () => scans.skills().found,
    agentTypes: () => scans.agentTypes().found,
    skipped: (kind) => (kind ? [scans[kind]] : Object.values(scans)).flatMap((scan) => scan().skipped),
  };
}

export function findAgentType(catalog: Catalog, name: string): AgentType {
  const types = catalog.agentTypes();
  const type =
    types.find((known) => known.name === name) ??
    types.find((known) => known.name.toLowerCase() === name.toLowerCase());
  if (type) return type;
  throw new UsageError(`There is no agent type "${name}". Use one of: ${types.map((known) => known.name).join(', ')}.`);
}

function firstOfEachName<Named extends { name: string; origin: string }>(all: Named[], scan: Scan): Named[] {
  const winners = new Map<string, Named>();
  for (const named of all) {
    const winner = winners.get(named.name);
    if (!winner) winners.set(named.name, named);
    else if (winner.origin !== named.origin) scan.skip(named.origin, `${winner.origin} has the same name`);
  }
  return [...winners.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A name can be typed after a slash, and shown on one line. */
function fullName({ plugin }: Root, name: string): string {
  return (plugin ? `${plugin.name}:${name}` : name).replace(/[\s/\p{Cc}]+/gu, '-');
}

/** Empty for a file that cannot be used. */
function readDefinition(root: Root, origin: string, name: string, scan: Scan): Definition[] {
  const file = scan.read(origin);
  if (!file) return scan.skip(origin, BROKEN_LINK, true);
  const { guard } = root;
  if (guard && !isInside(guard.bound, file.real) && !guard.trust.allowsPath(origin))
    return scan.skip(origin, NEEDS_TRUST);
  const document = documentOf(file);
  const problem = file.problem ?? document.problem;
  if (problem) return scan.skip(origin, problem, true);
  if (document.fields.get('hooks')) {
    scan.skip(origin, 'the hooks in its frontmatter do not run; move them to settings.json', true);
  }
  if (document.fields.get('mcpservers')) {
    scan.skip(origin, 'the mcpServers in its frontmatter do not start; move them to .mcp.json');
  }
  return [{ ...document, root, origin, name, linked: guard !== undefined && file.real !== origin }];
}

/** A manifest's `skills` add to the usual folder. Each is one skill, or a folder of them. */
function skillsIn(root: Root, scan: Scan): Definition[] {
  const declared = root.plugin ? declaredPaths(root.plugin, 'skills') : [];
  const folders = [...(root.plugin?.sharesRoot ? [] : [join(root.folder, 'skills')]), ...declared].flatMap((parent) =>
    declared.includes(parent) && existsSync(join(parent, 'SKILL.md')) ? parent : scan.list('pathsIn', parent),
  );
  return [...new Set(folders)].flatMap((folder) => {
    const usual = join(folder, 'SKILL.md');
    const origin = existsSync(usual) ? usual : scan.list('pathsIn', folder).find((path) => /\/skill\.md$/i.test(path));
    if (!origin) return scan.skip(folder, 'a skill is a folder that holds SKILL.md');
    return readDefinition(root, origin, basename(folder), scan).map((skill) => ({
      ...skill,
      name: (root.plugin && skill.fields.text('name')) ?? skill.name,
    }));
  });
}

/** A manifest's `commands` and `agents` take the place of the usual folder. `git/push.md` is named `git:push`. */
function filesIn(root: Root, part: 'commands' | 'agents', scan: Scan): Definition[] {
  const declared = root.plugin ? declaredPaths(root.plugin, part) : [];
  return (declared.length > 0 ? declared : [join(root.folder, part)]).flatMap((place) =>
    (isMarkdown(place) ? [place] : scan.list('markdownUnder', place)).flatMap((origin) => {
      const route = relative(place, origin) || basename(origin);
      return readDefinition(root, origin, route.replace(/\.md$/i, '').replaceAll('/', ':'), scan);
    }),
  );
}

function toSkill(definition: Definition): Skill {
  const { root, origin, linked } = definition;
  const name = fullName(root, definition.name);
  const skill = { ...skillFrom(name, origin, definition), linked, variables: root.plugin?.variables };
  const commands = splitShellLines(skill.body).filter((_piece, index) => index % 2 === 1);
  const items = [
    ...commands.map((command) => ({ kind: 'shell line', origin, description: `/${name} runs: ${command}` })),
    ...skill.allowedTools.map((rule) => ({ kind: 'allow rule', origin, description: `/${name} allows: ${rule}` })),
  ];
  const withheld = items.filter((item) => root.guard && !root.guard.trust.allows(item));
  return withheld.length === 0 ? skill : { ...skill, allowedTools: [], untrusted: true };
}

function toAgent(definition: Definition, scan: Scan): AgentType | [] {
  const { root, origin, fields } = definition;
  if (!fields.text('name') && !fields.text('description')) {
    return scan.skip(origin, 'an agent needs frontmatter with a name and a description');
  }
  const name = fullName(root, fields.text('name') ?? basename(origin).replace(/\.md$/i, ''));
  const agent = agentFrom(name, origin, definition);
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
  return agentFrom(name, '--agents', { fields: new Fields(given), body: given.prompt });
}
