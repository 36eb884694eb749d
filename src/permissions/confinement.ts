import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Confinement, Found, Patterns, Search } from '../core/sandbox.ts';
import { childrenOf, realPath } from '../host/files.ts';
import { hostPortsIn } from './hosts.ts';
import { type Access, hasProtectedName, ownFolders, type Policy, pathRules, restriction, runOutside } from './paths.ts';
import { below } from './patterns.ts';
import { holdsSecrets } from './secret-files.ts';

const CREDENTIAL_VARIABLE =
  /(^|_)(TOKENS?|SECRETS?|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|AUTH(TOKEN)?|COOKIE|PAT|DSN)(_|$)|(_|API)KEY(_ID)?$|PASSWORD$|_PWD$/i;
const URL_WITH_PASSWORD = /:\/\/[^/\s:@]*:[^/\s@]+@/;
/** Each mount slows every command down. */
const MAX_READ_ONLY = 200;

const holds = (folders: readonly string[], path: string): boolean =>
  folders.some((folder) => below(folder, path) !== undefined);

/** Without those that lie in another. */
function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  const isHeld = (path: string): boolean => path !== '/' && (all.has(dirname(path)) || isHeld(dirname(path)));
  return [...all].filter((path) => !isHeld(path));
}

/** Takes the folders of the deepest ones in their place, until few enough are left. */
export function fewer(paths: string[], roots: string[], limit = MAX_READ_ONLY): string[] {
  const kept = outermost(paths);
  if (kept.length <= limit) return kept;
  const depths = kept.map((path) => (roots.includes(path) ? 0 : path.split('/').length));
  const deepest = depths.reduce((one, other) => Math.max(one, other));
  return fewer(
    kept.map((path, at) => (depths[at] === deepest ? dirname(path) : path)),
    roots,
    limit,
  );
}

function foldersOf({ directories, config, worktree }: Policy): string[] {
  return directories.map((folder) => (folder === config.projectRoot && worktree) || folder);
}

export function searchOf(policy: Policy): Search {
  const folders = foldersOf(policy);
  const patternsOf = (access: Access): Patterns | undefined => {
    const rules = pathRules(policy, access).filter(({ kind, path }) => kind === access && path && !path.isPlain);
    const key = JSON.stringify(rules.map(({ text, path, spares }) => [text, path?.bases, spares]));
    if (rules.length === 0) return undefined;
    const bases = rules.flatMap(({ path }) => path?.bases ?? []).filter((base) => base !== '/' && existsSync(base));
    const matters = (base: string): boolean =>
      access === 'read' ||
      writableIn(policy).some((one) => !folders.includes(one) && (holds([one], base) || holds([base], one)));
    return {
      key,
      clues: rules.flatMap(({ path }) => path?.clues ?? []),
      outside: outermost(bases.map(realPath).filter((base) => !holds(policy.directories, base) && matters(base))),
      covers: (path) => Boolean(restriction(policy, rules, path)),
    };
  };
  return {
    tops: folders,
    folders: outermost(folders),
    visible: outermost([...folders, ...policy.directories]),
    unreadable: patternsOf('read'),
    unwritable: patternsOf('write'),
  };
}

function writableIn(policy: Policy): string[] {
  // Inside a working folder, a command could have put a link in the place of an allowed path.
  const allowed = policy.rules.flatMap(({ behavior, kind, path }) =>
    behavior === 'allow' && kind === 'write' && path?.isPlain && !holds(policy.directories, path.bases[0] ?? '')
      ? (path.bases[1] ?? [])
      : [],
  );
  // In `auto` nothing else would stand between a command and the user's files.
  const opensAll = policy.sandbox.filesystem?.disabled && policy.mode !== 'auto';
  return [...new Set([...foldersOf(policy), ...allowed, ...(opensAll ? ['/'] : [])])];
}

/** The gate's policy, for programs. `paths` are those in the working folders, and `gaps` what a rewind cannot restore. */
export function confinementOf(
  policy: Policy,
  paths: readonly string[],
  gaps: readonly string[],
  found: Found,
): Confinement {
  const { config, sandbox, worktree } = policy;
  const folders = foldersOf(policy);
  const writable = writableIn(policy);
  const [reading, writing] = [pathRules(policy, 'read'), pathRules(policy, 'write')];
  const ruled = [...reading, ...writing].flatMap(({ path }) => (path?.isPlain ? path.bases : []));
  const settingsFiles = config.layers.map(({ origin }) => origin).filter((origin) => origin.startsWith('/'));
  const named = [...runOutside(policy, folders), ...settingsFiles, ...config.managedDirs];
  const isGuarded = (path: string): boolean =>
    !folders.includes(path) &&
    (hasProtectedName(path) || named.includes(path) || (writing.length > 0 && !!restriction(policy, writing, path)));
  const seen = [...paths, ...writable.flatMap(childrenOf), ...ruled];
  const existing = (found: string[]): string[] => found.filter((path) => existsSync(path)).map(realPath);
  const visible = existing([...sandbox.readable, ...ownFolders(policy)]).filter(
    (path) => !restriction(policy, reading, path),
  );

  const hidesStores = sandbox.credentials?.preset !== 'none';
  const stores = existing([config.stateDir, config.claudeDir, ...(hidesStores ? config.credentialStores : [])]);
  const unreadable = existing(reading.length > 0 ? seen.filter((path) => restriction(policy, reading, path)) : []);
  const [open, covers] = [new Set([...writable, ...visible]), new Set<string>()];
  const isCovered = (path: string): boolean =>
    covers.has(path) || (path !== '/' && !open.has(path) && isCovered(dirname(path)));
  for (const path of [...stores, ...unreadable, ...existing(found.unreadable)].sort(
    (one, other) => one.length - other.length,
  ))
    if (!visible.includes(path) && !isCovered(path)) covers.add(path);
  const guarded = existing([
    ...[...seen, ...named].filter((path) => !path.endsWith('/.git') && isGuarded(path)),
    ...gaps,
    ...found.shared,
    ...found.unwritable,
  ]);
  const { allowEnvVars = [], envVars = [] } = sandbox.credentials ?? {};
  const { allowUnixSockets, allowLocalBinding, allowMachLookup } = sandbox.network ?? {};
  const denied = [...covers].filter((path) => !stores.includes(path));
  const readOnly = fewer(
    guarded.filter((path) => holds(writable, path) && !isCovered(path)),
    writable,
  );
  // These are found again wherever they have been moved to.
  const mayMove = (path: string): boolean =>
    !gaps.includes(path) &&
    (hasProtectedName(path) || found.shared.includes(path)) &&
    !restriction(policy, writing, path) &&
    !named.some((one) => holds([path], one));
  return {
    folders,
    writable,
    hidden: [...covers].filter((path) => stores.includes(path)),
    denied,
    readOnly,
    fixed: [...covers, ...readOnly.filter((path) => !mayMove(path))],
    visible: [...visible, ...(worktree ? [config.projectRoot] : [])],
    isGuarded,
    named: [...named, ...ruled.filter((path) => holds(writable, path))],
    key: JSON.stringify([writable, named, writing.map(({ text }) => text)]),
    hidesVariable: (name, value) =>
      envVars.some((listed) => listed.name === name) ||
      (hidesStores &&
        !allowEnvVars.includes(name) &&
        (CREDENTIAL_VARIABLE.test(name) || URL_WITH_PASSWORD.test(value))),
    secretFiles: [...new Set(seen.filter(holdsSecrets))],
    hostPorts: hostPortsIn(sandbox),
    allowsSockets: sandbox.network?.allowAllUnixSockets ?? false,
    macOS: { allowUnixSockets, allowLocalBinding, allowMachLookup },
    allowsNamespaces: sandbox.allowNestedUserNamespaces ?? false,
  };
}
