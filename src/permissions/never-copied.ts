import type { Places } from '../config/places.ts';
import type { RuleEntry } from '../core/permission.ts';
import { realPath } from '../host/files.ts';
import { below } from './patterns.ts';
import type { Rule } from './rules.ts';
import { hasSecretName, inCredentialStore } from './secret-files.ts';

/** Tells, by real path, the files that may not be read, and the credentials that are not the project's. */
export function neverCopied(
  places: Pick<Places, 'home' | 'projectRoot' | 'credentialStores'>,
  rules: readonly (RuleEntry & Partial<Rule>)[],
): (path: string) => boolean {
  const [home, project] = [realPath(places.home), realPath(places.projectRoot)];
  const denied = rules.flatMap(({ behavior, kind, path }) => (behavior === 'deny' && kind === 'read' && path) || []);
  const holdsHome = below(project, home) !== undefined;
  const isProjects = (path: string): boolean => !holdsHome && below(project, path) !== undefined;
  return (path) =>
    denied.some((pattern) => pattern.matches(path)) ||
    (!isProjects(path) && (hasSecretName(path) || inCredentialStore(places, path)));
}
