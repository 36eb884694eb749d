import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Skipped } from '../core/section.ts';
import { isInside, realPath } from '../host/files.ts';
import type { Config } from './config.ts';
import { type AgentType, agentFrom, Fields, type Skill, skillFrom, splitShellLines } from './definitions.ts';
import type { Document } from './frontmatter.ts';
import { isObject } from './json-file.ts';
import { isUserFolder, type Places, projectConfigFolders } from './places.ts';
import { declaredPaths, type Plugin } from './plugins.ts';
import { type Admit, rescanning, type Scan } from './scan.ts';
import type { Power } from './trust.ts';

/** The skills and agent types on disk, as they are now. */
export interface Discovery {
  skills(): { found: Skill[]; skipped: Skipped[] };
  agentTypes(): { found: AgentType[]; skipped: Skipped[] };
}

type Context = Places & Pick<Config, 'options' | 'sources' | 'trust' | 'plugins' | 'settings'>;

/** A folder that holds `skills`, `commands` and `agents`. */
interface Root {
  folder: string;
  admit: Admit;
  allows(power: Power): boolean;
  plugin?: Plugin;
}

export function discover(context: Context): Discovery {
  const { options, sources, trust } = context;
  const own = (folder: string, plugin?: Plugin): Root => ({ folder, plugin, admit: () => true, allows: () => true });
  const foreign = (folder: string, boundary: string): Root => ({
    folder,
    admit: (path) => isInside(boundary, realPath(path)) || trust.allowsPath(path),
    allows: (power) => trust.allows(power),
  });
  const added = (options.addDir ?? [])
    .map((folder) => realPath(resolve(context.cwd, folder)))
    .filter((folder) => !isUserFolder(context, join(folder, '.claude')))
    .map((folder) => foreign(join(folder, '.claude'), folder));
  const nearestFirst = projectConfigFolders(context).toReversed();
  const managed = context.managedDirs.toReversed().map((folder) => own(join(folder, '.claude')));
  const user = sources.has('user') ? [own(context.stateDir), own(context.claudeDir)] : [];
  const project = sources.has('project')
    ? [...nearestFirst.map((folder) => foreign(folder, context.projectRoot)), ...added]
    : [];
  const plugins = context.plugins.map((plugin) => own(plugin.root, plugin));
  const given = Object.entries(options.agents ?? {}).map(([name, fields]) => givenAgent(name, fields));

  return {
    skills: rescanning((scan) => {
      const roots = options.disableSlashCommands ? [] : [...managed, ...user, ...project, ...plugins];
      const skills = roots.flatMap((root) => skillsIn(root, scan));
      const commands = roots.flatMap((root) => commandsIn(root, scan));
      return firstOfEachName([...skills, ...commands], scan).flatMap((skill) => {
        const override = context.settings.skillOverrides?.[skill.name];
        if (override === 'user-invocable-only') return { ...skill, modelInvocable: false };
        if (override !== 'off') return override === 'name-only' ? { ...skill, description: '' } : skill;
        scan.skip(skill.origin, 'skillOverrides turns it off');
        return [];
      });
    }),
    agentTypes: rescanning((scan) => {
      const inRoots = (roots: Root[]): AgentType[] => roots.flatMap((root) => agentsIn(root, scan));
      return firstOfEachName([...inRoots(managed), ...given, ...inRoots([...project, ...user, ...plugins])], scan);
    }),
  };
}

function firstOfEachName<Named extends { name: string; origin: string }>(all: Named[], scan: Scan): Named[] {
  const winners = new Map<string, Named>();
  for (const named of all) {
    const winner = winners.get(named.name);
    if (!winner) winners.set(named.name, named);
    else scan.skip(named.origin, `${winner.origin} has the same name`);
  }
  return [...winners.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A name can be typed after a slash, and shown on one line. */
function nameIn({ plugin }: Root, ...parts: string[]): string {
  return [plugin?.name ?? [], parts]
    .flat()
    .join(':')
    .replace(/[\s/\p{Cc}]+/gu, '-');
}

function skillsIn(root: Root, scan: Scan): Skill[] {
  const { folder, plugin, admit } = root;
  const declared = plugin ? declaredPaths(plugin, 'skills') : [];
  const folders = [...new Set([join(folder, 'skills'), ...declared])].flatMap((parent) =>
    declared.includes(parent) && existsSync(join(parent, 'SKILL.md'))
      ? parent
      : scan.list(parent, admit).map((name) => join(parent, name)),
  );
  return [...new Set(folders)].flatMap((skillFolder) => {
    const origin = skillFileIn(skillFolder, root, scan);
    const document = origin && scan.read(origin, admit);
    if (!origin || !document) return [];
    const label = plugin && new Fields(document.fields).text('name');
    return readSkill(nameIn(root, label ?? basename(skillFolder)), origin, document, root, scan);
  });
}

function skillFileIn(folder: string, { admit }: Root, scan: Scan): string | undefined {
  const usual = join(folder, 'SKILL.md');
  if (existsSync(usual)) return usual;
  const name = scan.list(folder, admit).find((other) => /^skill\.md$/i.test(other));
  if (name) return join(folder, name);
  scan.skip(folder, 'a skill is a folder that holds SKILL.md');
  return undefined;
}

/** A manifest's `commands` and `agents` take the place of the usual folder. */
function filesIn(root: Root, part: string, scan: Scan): { origin: string; route: string[]; document: Document }[] {
  const declared = root.plugin ? declaredPaths(root.plugin, part) : [];
  return (declared.length > 0 ? declared : [join(root.folder, part)]).flatMap((path) => {
    const isFile = /\.md$/i.test(path);
    return (isFile ? [[basename(path)]] : scan.walk(path, root.admit)).flatMap((route) => {
      const origin = join(isFile ? dirname(path) : path, ...route);
      const document = scan.read(origin, root.admit);
      return document ? [{ origin, document, route: route.map((name) => name.replace(/\.md$/i, '')) }] : [];
    });
  });
}

function commandsIn(root: Root, scan: Scan): Skill[] {
  return filesIn(root, 'commands', scan).map(({ origin, route, document }) =>
    readSkill(nameIn(root, ...route), origin, document, root, scan),
  );
}

function readSkill(name: string, origin: string, document: Document, root: Root, scan: Scan): Skill {
  const fields = new Fields(document.fields);
  const skill = { ...skillFrom(name, origin, fields, document.body), variables: root.plugin?.variables };
  reportUnsupported(fields, origin, scan);
  const commands = splitShellLines(skill.body).filter((_piece, index) => index % 2 === 1);
  const powers = [
    ...commands.map((command) => ({ kind: 'shell line', origin, description: `/${name} runs: ${command}` })),
    ...skill.allowedTools.map((rule) => ({ kind: 'allow rule', origin, description: `/${name} allows: ${rule}` })),
  ];
  const withheld = powers.filter((power) => !root.allows(power));
  return withheld.length === 0 ? skill : { ...skill, allowedTools: [], untrusted: true };
}

function agentsIn(root: Root, scan: Scan): AgentType[] {
  return filesIn(root, 'agents', scan).flatMap(({ origin, route, document }) => {
    const fields = new Fields(document.fields);
    if (!fields.has('name') && !fields.has('description')) {
      scan.skip(origin, 'an agent needs frontmatter with a name and a description');
      return [];
    }
    reportUnsupported(fields, origin, scan);
    const agent = agentFrom(nameIn(root, fields.text('name') ?? route.at(-1) ?? ''), origin, fields, document.body);
    const mode = agent.permissionMode;
    if (!mode || mode === 'plan') return agent;
    const power = { kind: 'permission mode', origin, description: `agent ${agent.name} runs in the mode ${mode}` };
    return !root.plugin && root.allows(power) ? agent : { ...agent, permissionMode: undefined };
  });
}

function givenAgent(name: string, given: unknown): AgentType {
  if (!isObject(given) || typeof given.prompt !== 'string') {
    throw new UsageError(`--agents: "${name}" must be an object with a "description" and a "prompt".`);
  }
  return agentFrom(name, '--agents', new Fields(given), given.prompt);
}

function reportUnsupported(fields: Fields, path: string, scan: Scan): void {
  if (fields.has('hooks')) {
    scan.skip(path, 'the hooks in its frontmatter do not run; move them to settings.json', true);
  }
  if (fields.has('mcpservers')) {
    scan.skip(path, 'the mcpServers in its frontmatter do not start; move them to .mcp.json');
  }
}
