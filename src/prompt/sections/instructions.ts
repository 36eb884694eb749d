import { dirname, relative } from 'node:path';
import say from '../../../prompts/sections.md';
import {
  type Candidate,
  candidatesIn,
  gather,
  type Instruction,
  type Refusal,
  standingCandidates,
  type Where,
} from '../../config/instructions.ts';
import { expandHome } from '../../config/places.ts';
import type { Layer, Settings } from '../../config/settings.ts';
import { isThere } from '../../config/text-files.ts';
import { knownFilesOf } from '../../core/chain.ts';
import { oncePer } from '../../core/once-per.ts';
import type { Item, Look, Section, SectionContext, Skipped } from '../../core/section.ts';
import type { Workspace } from '../../core/tool.ts';
import { displayPath, isInside } from '../../host/files.ts';
import { COVERED_BY_RULE } from '../listing.ts';
import { matcherFor, type Rule, ruleOf } from '../rules.ts';

/** The part of an instruction file's path that follows the folder it speaks for. */
const NAME_IN_FOLDER = /\/(?:\.claude\/rules\/.*|(?:\.claude\/)?(?:CLAUDE|CLAUDE\.local|AGENTS)\.md)$/;

export type InstructionSources = Where & { layers: readonly Layer[]; settings: Settings };

export function instructionsSection(config: InstructionSources): Section {
  const whereFor = oncePer(({ cwd, projectRoot }: Workspace): Where => ({ ...config, cwd, projectRoot }));
  const excludes = (config.settings.claudeMdExcludes ?? []).map((glob) => expandHome(config.home, glob));
  const findDeeper = deeperFinder();
  const isExcluded = matcherFor(excludes);

  function look(context: SectionContext): Look {
    const where = whereFor(context.workspace);
    const touched = [...knownFilesOf(context.chain).keys()];
    const deeper = findDeeper(where, touched, context);
    const rules = new Map<string, Rule>();
    const waiting: Skipped[] = [];
    const due: Candidate[] = [];
    for (const candidate of [...standingCandidates(where), ...deeper]) {
      const { path, folder, isRule } = candidate;
      const file = isRule ? config.files.read(path) : undefined;
      const rule = file && ruleOf(file);
      if (rule) rules.set(path, rule);
      const waits =
        rule?.patterns.length && !context.told[path] && !touched.some((known) => rule.covers(folder, known));
      if (waits) waiting.push({ path, reason: `it waits for a file that matches ${rule.patterns.join(', ')}` });
      else due.push(candidate);
    }

    const refuse: Refusal = (path, { scope }, indirect) => {
      if (scope === 'managed') return undefined;
      if (isExcluded(path)) return 'claudeMdExcludes covers it';
      return indirect && !context.canRead(path) ? COVERED_BY_RULE : undefined;
    };
    const { instructions, skipped, unavailable } = gather(due, where, refuse);
    const items = instructions.map((instruction) => toItem(instruction, rules.get(instruction.path), where.cwd));
    // What an unreadable file imports is unknown, so nothing that still exists is taken back meanwhile.
    if (unavailable.some((path) => context.told[path])) unavailable.push(...Object.keys(context.told).filter(isThere));
    return { items: [...languageItem(config), ...items], skipped: [...skipped, ...waiting], unavailable };
  }

  return { name: 'instructions', look };
}

/**
 * Finds the instructions in the project's folders, off the way to the cwd, that hold a file that the model has touched.
 * Those that it was given stay, so that they outlive a compaction. A folder is searched once a turn.
 */
function deeperFinder(): (where: Where, touched: string[], context: SectionContext) => Candidate[] {
  const visited = new Set<string>();
  let found: Candidate[] = [];
  return (where, touched, { newTurn, told }) => {
    const { cwd, projectRoot } = where;
    const search = (folder: string): void => {
      if (visited.has(folder) || !folder.startsWith(`${projectRoot}/`) || isInside(folder, cwd)) return;
      visited.add(folder);
      search(dirname(folder));
      if (!folder.includes('/node_modules', projectRoot.length)) found.push(...candidatesIn(folder, where));
    };
    if (newTurn) {
      visited.clear();
      found = [];
    }
    for (const id of Object.keys(told)) if (told[id] && NAME_IN_FOLDER.test(id)) search(id.replace(NAME_IN_FOLDER, ''));
    for (const path of touched.filter((known) => !visited.has(known))) {
      visited.add(path);
      search(dirname(path));
    }
    return found.filter(({ path }) => isThere(path));
  };
}

function toItem({ path, text, root, importer }: Instruction, rule: Rule | undefined, cwd: string): Item {
  function scope(): string {
    if (importer) return say('scope-import', { importer: displayPath(cwd, importer) });
    if (rule?.patterns.length) return say('scope-paths', { patterns: rule.patterns.join(', ') });
    if (isInside(root.folder, cwd)) return say(`scope-${root.scope}`);
    return say('scope-nested', { folder: relative(cwd, root.folder) });
  }
  const body = (rule?.bodyOf(text) ?? text).trim();
  const labelled = body && say('instructions', { path: displayPath(cwd, path), scope: scope(), text: body });
  return { id: path, origin: path, text: labelled };
}

function languageItem({ settings: { language }, layers }: InstructionSources): Item[] {
  const origin = layers.findLast(({ settings }) => settings.language)?.origin ?? 'settings';
  return language ? [{ id: 'the language setting', origin, text: say('language', { language }) }] : [];
}
