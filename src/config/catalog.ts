import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import type { Skipped } from '../core/section.ts';
import { printable, singleSpaced } from '../core/text.ts';
import { isInside, realPath } from '../host/files.ts';
import { type AgentType, agentFrom, BUILT_IN_AGENTS, type Skill, skillFrom, splitShellLines } from './definitions.ts';
import { Fields } from './fields.ts';
import { type Document, documentOf } from './frontmatter.ts';
import { hooksFrom } from './frontmatter-hooks.ts';
import type { Where } from './instructions.ts';
import { builtInStyles, type OutputStyle, styleFrom } from './output-styles.ts';
import { isUserFolder, projectConfigFolders, projectFolders, sharedSkillsHome } from './places.ts';
import { declaredPaths, fillVariables, MANIFEST, type Plugin, pathInPlugin, withOptionSlots } from './plugins.ts';
import { rescanning, type Scan } from './scan.ts';
import type { Settings } from './settings.ts';
import { BROKEN_LINK, isMarkdown } from './text-files.ts';
import { NEEDS_TRUST, type Trust } from './trust.ts';

/** The skills and agent types on disk, as they are now. Cheap enough for every step. */
export interface Catalog {
  /** The same array until a file behind it changes. */
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  outputStyles(this: void): readonly OutputStyle[];
  /** Skills, agent types and what was skipped of either, from one look at the disk. */
  listed(): { skills: readonly Skill[]; agentTypes: readonly AgentType[]; skipped: Skipped[] };
  skipped(kind?: 'skills' | 'agentTypes' | 'outputStyles'): Skipped[];
}

export type CatalogSources = Where & { options: Options; plugins: Plugin[]; settings: Settings };

/** A folder that holds `skills`, `commands` and `agents`. */
interface Root {
  folder: string;
  plugin?: Plugin;
  /** For a project's folder, whose items need trust, and so do links that leave `bound`. */
  guard?: { trust: Trust; profiles: string[]; bound: string };
}

/** A skill's, command's, agent's or output style's file. */
interface Definition extends Document {
  root: Root;
  origin: string;
  /** What its place calls it. */
  name: string;
  /** A skill has two: its folder's, and the one in its frontmatter. */
  otherName?: string;
  linked: boolean;
}

export function createCatalog(context: CatalogSources): Catalog {
  const profiles = Object.keys(context.settings.profiles ?? {});
  const { options, sources, trust, files } = context;
  const added = (options.addDir ?? [])
    .map((folder) => realPath(resolve(context.cwd, folder)))
    .map((bound) => ({ folder: join(bound, '.claude'), guard: { trust, profiles, bound } }))
    .filter(({ folder }) => !isUserFolder(context, folder));
  const nearestFirst = projectConfigFolders(context)
    .toReversed()
    .map((folder) => ({ folder, guard: { trust, profiles, bound: context.projectRoot } }));
  const managed = context.managedDirs.toReversed().map((folder) => ({ folder: join(folder, '.claude') }));
  const user = sources.has('user') ? [{ folder: context.stateDir }, { folder: context.claudeDir }] : [];
  const project = sources.has('project') ? [...nearestFirst, ...added] : [];
  const plugins = context.plugins.map((plugin) => ({ folder: plugin.root, plugin }));
  // Several agents share the skills in `.agents`.
  const sharedHome = sharedSkillsHome(context);
  const sharedInProject = (sources.has('project') ? projectFolders(context).toReversed() : [])
    .filter((folder) => folder !== realPath(context.home))
    .map((folder) => ({ folder: join(folder, '.agents'), guard: { trust, profiles, bound: context.projectRoot } }));
  const shared = [...(sources.has('user') ? [{ folder: sharedHome }] : []), ...sharedInProject];
  const given = Object.entries(options.agents ?? {}).map(([name, fields]) => givenAgent(name, fields));

  const scans = {
    skills: rescanning(files, (scan) => {
      const roots = options.disableSlashCommands ? [] : [...managed, ...user, ...project, ...plugins];
      const skills = [...roots, ...(options.disableSlashCommands ? [] : shared)].flatMap((root) =>
        skillsIn(root, scan),
      );
      const commands = roots.flatMap((root) => [...filesIn(root, 'commands', scan), ...inlineCommands(root, scan)]);
      return firstOfEachName([...skills, ...commands].map(toSkill), scan).flatMap((skill) => {
        const isChosen =
          options.skills?.some((name) => `:${skill.name}`.endsWith(`:${name}`) || skill.aliases.includes(name)) ?? true;
        if (!isChosen) return scan.skip(skill.origin, 'the skills option does not name it');
        const override = [skill.name, ...skill.aliases]
          .map((name) => context.settings.skillOverrides?.[name])
          .find(Boolean);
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
  const outputStyles = rescanning(files, (scan) => {
    const definitions = [...managed, ...project, ...user, ...plugins].flatMap((root) =>
      filesIn(root, 'output-styles', scan),
    );
    // A style goes into the prompt unasked, so a project's link must not pass a secret file off as one.
    const own = definitions.flatMap((one) =>
      one.linked && !isMarkdown(realPath(one.origin))
        ? scan.skip(one.origin, 'it links to no Markdown file')
        : toStyle(one),
    );
    const found = firstOfEachName(own, scan);
    return [...builtInStyles().filter(({ name }) => !found.some((style) => style.name === name)), ...found];
  });
  const listed: Catalog['listed'] = () => {
    const [skills, types] = [scans.skills(), scans.agentTypes()];
    return { skills: skills.found, agentTypes: types.found, skipped: [...skills.skipped, ...types.skipped] };
  };
  return {
    listed,
    outputStyles: () => outputStyles().found,
    skills: () => scans.skills().found,
    agentTypes: () => scans.agentTypes().found,
    skipped: (kind) => (kind ? [...{ ...scans, outputStyles }[kind]().skipped] : listed().skipped),
  };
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
  // A profile sends the conversation to another endpoint.
  const profile = guard?.profiles.find((known) =>
    ['profile', 'model'].some((key) => document.fields.text(key) === known),
  );
  if (
    profile &&
    !guard?.trust.allows({ kind: 'profile', origin, description: `${name} runs on your profile ${profile}` })
  ) {
    return scan.skip(origin, `it names your profile ${profile}, which needs \`mini-agent trust\``);
  }
  if (document.fields.get('mcpservers')) {
    scan.skip(origin, 'the mcpServers in its frontmatter do not start; move them to .mcp.json');
  }
  return [{ ...document, root, origin, name, linked: guard !== undefined && file.real !== origin }];
}

/** A manifest's `skills` add to the usual folder. Each is one skill, or a folder of them. */
function skillsIn(root: Root, scan: Scan): Definition[] {
  const declared = root.plugin ? declaredPaths(root.plugin, 'skills') : [];
  // A plugin may be a single skill.
  if (root.plugin && declared.length === 0 && existsSync(join(root.folder, 'SKILL.md'))) declared.push(root.folder);
  const folders = [...(root.plugin?.sharesRoot ? [] : [join(root.folder, 'skills')]), ...declared].flatMap((parent) =>
    declared.includes(parent) && existsSync(join(parent, 'SKILL.md')) ? parent : scan.list('pathsIn', parent),
  );
  return [...new Set(folders)].flatMap((folder) => {
    const usual = join(folder, 'SKILL.md');
    const origin = existsSync(usual) ? usual : scan.list('pathsIn', folder).find((path) => /\/skill\.md$/i.test(path));
    if (!origin) return scan.skip(folder, 'a skill is a folder that holds SKILL.md');
    const name = root.plugin && folder === root.folder ? root.plugin.name : basename(folder);
    return readDefinition(root, origin, name, scan).map((skill) => {
      const label = skill.fields.text('name') ?? name;
      return root.plugin ? { ...skill, name: label, otherName: name } : { ...skill, otherName: label };
    });
  });
}

/** A manifest's paths for these parts take the place of the usual folder. `git/push.md` is named `git:push`. */
function filesIn(root: Root, part: 'commands' | 'agents' | 'output-styles', scan: Scan): Definition[] {
  const declared = root.plugin ? declaredPaths(root.plugin, part.replace('-s', 'S')) : [];
  const isInline = part === 'commands' && commandTables(root).length > 0;
  return (declared.length > 0 || isInline ? declared : [join(root.folder, part)]).flatMap((place) =>
    (isMarkdown(place) ? [place] : scan.list('markdownUnder', place)).flatMap((origin) => {
      const route = relative(place, origin) || basename(origin);
      return readDefinition(root, origin, route.replace(/\.md$/i, '').replaceAll('/', ':'), scan);
    }),
  );
}

function commandTables({ plugin }: Root): JsonObject[] {
  return [plugin?.manifest.commands].flat().filter(isObject);
}

/** A manifest may define commands by name: each has a `source` file or its `content`, and fields that beat the text's own. */
function inlineCommands(root: Root, scan: Scan): Definition[] {
  return commandTables(root)
    .flatMap(Object.entries)
    .flatMap(([name, given]: [string, unknown]) => {
      const origin = join(root.folder, MANIFEST);
      const { source, content, ...fields } = isObject(given) ? given : {};
      const withFields = (one: Definition): Definition => ({ ...one, fields: one.fields.with(fields) });
      if (typeof content === 'string') {
        const document = documentOf({ real: origin, modified: 0, text: content.replaceAll('\r\n', '\n') });
        if (document.problem) return scan.skip(origin, `the command ${name}: ${document.problem}`, true);
        return withFields({ ...document, root, origin, name, linked: false });
      }
      const path = typeof source === 'string' && pathInPlugin(root.folder, source);
      if (path) return readDefinition(root, path, name, scan).map(withFields);
      return scan.skip(origin, `the command ${name} needs "content", or a "source" in the plugin's folder`, true);
    });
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
