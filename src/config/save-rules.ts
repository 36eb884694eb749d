import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { isInside, realPath } from '../host/files.ts';
import { updateJsonFile } from './json-file.ts';
import { readSettings, trustItemOf } from './layers.ts';
import { ownSettingsFile, type Places } from './places.ts';
import type { Trust } from './trust.ts';

export type RuleList = 'allow' | 'ask' | 'deny' | 'additionalDirectories';

const LOCAL_SETTINGS = '.claude/settings.local.json';

function isClaudeCodes({ home, claudeDir }: Places, path: string): boolean {
  return [join(home, '.claude'), claudeDir].some((folder) => isInside(realPath(folder), realPath(path)));
}

/** Adds to the project's personal settings, and resolves to that file. What the user saves needs no more trust. */
export async function saveRules(
  config: Places & { trust: Trust },
  list: RuleList,
  rules: readonly string[],
): Promise<string> {
  const local = join(config.mainRoot, LOCAL_SETTINGS);
  // From the home folder, or through a link, that path is a file for every project.
  const isShared = isClaudeCodes(config, local) || isInside(realPath(config.stateDir), realPath(local));
  const path = isShared ? ownSettingsFile(config, 'project') : local;
  const isNew = readSettings(path) === undefined;
  await config.trust.save(rules.flatMap((rule) => trustItemOf(path, `permissions.${list}`, rule) ?? []));
  await updateJsonFile(path, ['permissions', list], (saved) => {
    const kept = (saved ?? []) as string[];
    return [...kept, ...new Set(rules.filter((rule) => !kept.includes(rule)))];
  });
  const excludes = join(config.mainRoot, '.git/info/exclude');
  if (isNew && !isShared && existsSync(excludes) && realPath(excludes) === excludes) {
    appendFileSync(excludes, `\n/${LOCAL_SETTINGS}\n`);
  }
  return path;
}

/** To the state folder, where no command can reach it and the project need not change. */
export async function saveHost(places: Places, host: string, scope: 'project' | 'user'): Promise<void> {
  const path = ownSettingsFile(places, scope);
  await updateJsonFile(path, ['sandbox', 'network', 'allowedDomains'], (saved) => [
    ...new Set([...((saved ?? []) as string[]), host]),
  ]);
}

/** Takes a rule out of the settings file at `path`. */
export async function removeRule(config: Places, path: string, list: RuleList, rule: string): Promise<void> {
  if (isClaudeCodes(config, path) || config.managedDirs.some((folder) => isInside(folder, path)) || !existsSync(path)) {
    throw new UsageError(`That rule comes from ${path}, which mini-agent does not change. Remove it there.`);
  }
  await updateJsonFile(path, ['permissions', list], (saved) =>
    (saved as string[] | undefined)?.filter((other) => other !== rule),
  );
}
