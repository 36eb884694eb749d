import { dirname, resolve } from 'node:path';
import type { Config } from '../../config/config.ts';
import { followLinks } from '../paths.ts';
import { below } from '../patterns.ts';
import type { Verdict } from '../verdict.ts';
import { type Part, pathOf, programOf } from './script.ts';

/** With the variable empty, this is the root folder or all that it holds. */
const VARIABLE_THEN_ROOT = /^\$(\w+|\{\w+\})\/+\*?$/;

/** Removing the root, a folder right under it, home, the project or what holds them is asked about in every mode. */
export function criticalRemoval({ home, cwd: startCwd }: Config, { words, cwds }: Part): Verdict | undefined {
  if (!/^rm(dir)?$/.test(programOf(words))) return undefined;
  const isCritical = (path: string): boolean =>
    dirname(path) === '/' || [home, startCwd].some((kept) => below(path, kept) !== undefined);
  const target = words.slice(1).find((word) => {
    if (word.text.startsWith('-') || word.text === '') return false;
    if (word.dynamic && VARIABLE_THEN_ROOT.test(word.text)) return true;
    return cwds.some((cwd) => {
      const path = pathOf(word, cwd, home).replace(word.glob ? /\/\*+\/?$/ : /$^/, '/');
      // Without a trailing slash, a link is removed and not followed.
      return isCritical(resolve(path)) || (path.endsWith('/') && isCritical(followLinks(path)));
    });
  });
  return target && { level: 'confirm', reason: `removing ${target.raw} could destroy the project, home or the system` };
}
