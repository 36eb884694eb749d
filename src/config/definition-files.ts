import { existsSync } from 'node:fs';
import { basename, join, relative, resolve } from 'node:path';
import { asObject, isObject, type JsonObject } from '../core/blocks.ts';
import type { Options } from '../core/options.ts';
import { isInside, realPath } from '../host/files.ts';
import { type Document, documentOf } from './frontmatter.ts';
import type { Where } from './instructions.ts';
import { isUserFolder, projectConfigFolders, projectFolders, sharedSkillsHome } from './places.ts';
import { declaredPaths, MANIFEST, type Plugin, pathInPlugin } from './plugins.ts';
import type { Scan } from './scan.ts';
import type { Settings } from './settings.ts';
import { BROKEN_LINK, isMarkdown } from './text-files.ts';
import { NEEDS_TRUST, type Trust } from './trust.ts';

export type CatalogSources = Where & { options: Options; plugins: Plugin[]; settings: Settings };

/** A folder that holds `skills`, `commands` and `agents`. */
export interface Root {
  folder: string;
  plugin?: Plugin;
  /** For a project's folder, whose items need trust, and so do links that leave `bound`. */
  guard?: { trust: Trust; profiles: string[]; bound: string };
}

/** A skill's, command's, agent's or output style's file. */
export interface Definition extends Document {
  root: Root;
  origin: string;
  /** What its place calls it. */
  name: string;
  /** A skill has two: its folder's, and the one in its frontmatter. */
  otherName?: string;
  linked: boolean;
}

/** Each list has the strongest first. `shared` are the `.agents` folders, whose skills several agents use. */
export function rootsOf(
  context: CatalogSources,
): Record<'managed' | 'user' | 'project' | 'plugins' | 'shared', Root[]> {
  const { sources, trust, cwd } = context;
  const profiles = Object.keys(context.settings.profiles ?? {});
  const guarded = (folder: string, bound = context.projectRoot): Root => ({
    folder,
    guard: { trust, profiles, bound },
  });
  const from = (source: 'user' | 'project', roots: Root[]): Root[] => (sources.has(source) ? roots : []);
  const added = (context.options.addDir ?? [])
    .map((folder) => realPath(resolve(cwd, folder)))
    .map((bound) => guarded(join(bound, '.claude'), bound))
    .filter(({ folder }) => !isUserFolder(context, folder));
  const home = realPath(context.home);
  const shared = projectFolders(context).flatMap((folder) => (folder === home ? [] : guarded(join(folder, '.agents'))));
  return {
    managed: context.managedDirs.toReversed().map((folder) => ({ folder: join(folder, '.claude') })),
    user: from('user', [{ folder: context.stateDir }, { folder: context.claudeDir }]),
    project: from('project', [
      ...projectConfigFolders(context)
        .map((folder) => guarded(folder))
        .reverse(),
      ...added,
    ]),
    plugins: context.plugins.map((plugin) => ({ folder: plugin.root, plugin })),
    shared: [...from('user', [{ folder: sharedSkillsHome(context) }]), ...from('project', shared.reverse())],
  };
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
export function skillsIn(root: Root, scan: Scan): Definition[] {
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
export function filesIn(root: Root, part: 'commands' | 'agents' | 'output-styles', scan: Scan): Definition[] {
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
export function inlineCommands(root: Root, scan: Scan): Definition[] {
  return commandTables(root)
    .flatMap(Object.entries)
    .flatMap(([name, given]: [string, unknown]) => {
      const origin = join(root.folder, MANIFEST);
      const { source, content, ...fields } = asObject(given);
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
