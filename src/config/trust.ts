import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ChoiceQuestion } from '../core/question.ts';
import { counted, printable } from '../core/text.ts';
import { displayPath, isInside, realPath } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import type { Config } from './config.ts';
import { readJsonFile, updateJsonFile } from './json-file.ts';
import type { Places } from './places.ts';

/** Something that the project could run or widen. */
export interface Power {
  /** A countable noun, such as "hook". */
  kind: string;
  /** The file that asks for it. */
  origin: string;
  description: string;
  /** What the trust covers, where the description hides a part of it. */
  content?: unknown;
}

export const NEEDS_TRUST = 'it leads outside the project, which needs `mini-agent trust`';

function trustFile({ projectStateDir }: Places): string {
  return join(projectStateDir, 'trust.json');
}

/** The user trusts each power as it was shown to them, so a new or changed one is off and the rest stay on. */
export class Trust {
  /** The powers asked about so far, by their answer. */
  readonly granted: Power[] = [];
  readonly withheld: Power[] = [];
  readonly #places: Places;
  readonly #everything: boolean;
  readonly #path: string;
  readonly #saved: Set<string>;
  readonly #asked = new Set<string>();

  constructor(places: Places, everything = false) {
    this.#places = places;
    this.#everything = everything;
    this.#path = trustFile(places);
    this.#saved = new Set(readJsonFile(this.#path, { powers: ['string'] })?.powers as string[] | undefined);
  }

  allows(power: Power): boolean {
    const fingerprint = this.#fingerprint(power);
    const allowed = this.#everything || this.#saved.has(fingerprint);
    if (!this.#asked.has(fingerprint)) {
      this.#asked.add(fingerprint);
      const description = printable(power.description).replaceAll('\n', '␊');
      (allowed ? this.granted : this.withheld).push({
        ...power,
        description,
        content: power.content ?? power.description,
      });
    }
    return allowed;
  }

  /** Whether the project's file `origin` may bring in `path`, by an import or by being a link. */
  allowsPath(origin: string, path = origin): boolean {
    const target = realPath(path);
    if (isInside(this.#places.projectRoot, target)) return true;
    return this.allows({ kind: 'outside file', origin, description: `read ${target}, outside the project` });
  }

  /** Holds from the next start. */
  async save(powers: readonly Power[]): Promise<void> {
    const added = powers.map((power) => this.#fingerprint(power));
    await updateJsonFile(this.#path, ['powers'], (saved) => [...new Set([...((saved ?? []) as string[]), ...added])]);
  }

  static revoke(places: Places): void {
    rmSync(trustFile(places), { force: true });
  }

  #fingerprint({ kind, origin, description, content }: Power): string {
    const { projectRoot, mainRoot } = this.#places;
    const file = displayPath(isInside(projectRoot, origin) ? projectRoot : mainRoot, origin);
    return shortHash(JSON.stringify([kind, file, content ?? description]));
  }
}

/** Records that the user trusts the project's powers as they are now. */
export function trustProject({ trust }: Config): Promise<void> {
  return trust.save(trust.withheld);
}

/** As in "2 hooks, 1 MCP server". */
export function countPowers(powers: readonly Power[]): string {
  const counts = new Map<string, number>();
  for (const { kind } of powers) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return [...counts].map(([kind, count]) => counted(count, kind)).join(', ');
}

/** The powers under the files that ask for them. */
export function listPowers({ projectRoot }: Places, powers: readonly Power[]): string {
  const byFile = new Map<string, string>();
  for (const { origin, description } of powers) byFile.set(origin, `${byFile.get(origin) ?? ''}\n  ${description}`);
  return [...byFile].map(([origin, lines]) => printable(displayPath(projectRoot, origin)) + lines).join('\n');
}

export function describeTrust(config: Config): string {
  const { granted, withheld } = config.trust;
  const parts = [
    granted.length > 0 && `Trusted:\n${listPowers(config, granted)}`,
    withheld.length > 0 && `Off until you run \`mini-agent trust\`:\n${listPowers(config, withheld)}`,
  ];
  return parts.filter(Boolean).join('\n\n') || `Nothing in ${config.projectRoot} needs trust.`;
}

/** Its answer is `yes` or `no`. */
export function trustQuestion(places: Places, powers: readonly Power[]): ChoiceQuestion {
  return {
    kind: 'choice',
    title: `Trust this project? It asks for ${countPowers(powers)}.`,
    // As indented code, which nothing in the project's text can end.
    body: listPowers(places, powers).replace(/^/gm, '    '),
    options: [
      { value: 'no', label: 'No, go on without them' },
      { value: 'yes', label: 'Yes, trust each until it changes' },
    ],
  };
}
