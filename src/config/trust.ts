import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ChoiceQuestion } from '../core/question.ts';
import { clip, counted, printable, printableLine } from '../core/text.ts';
import { displayPath, isInside, realPath } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { readJsonFile, updateJsonFile } from './json-file.ts';
import type { Places } from './places.ts';
import type { WatchedFiles } from './watched-files.ts';

/** Something that the project could run or widen. */
export interface TrustItem {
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

/** The user trusts each item as it was shown to them, so a new or changed one is off and the rest stay on. */
export class Trust {
  /** The items asked about so far, by their answer. */
  readonly granted: TrustItem[] = [];
  readonly withheld: TrustItem[] = [];
  readonly #places: Places;
  readonly #everything: boolean;
  readonly #path: string;
  readonly #saved: Set<string>;
  readonly #asked = new Set<string>();

  constructor(places: Places, watched: WatchedFiles, everything = false) {
    this.#places = places;
    this.#everything = everything;
    this.#path = trustFile(places);
    const stored = watched.read(this.#path, () => readJsonFile(this.#path, { powers: ['string'] }));
    this.#saved = new Set(stored?.powers as string[] | undefined);
  }

  allows(item: TrustItem): boolean {
    const fingerprint = this.#fingerprint(item);
    const allowed = this.#everything || this.#saved.has(fingerprint);
    if (!this.#asked.has(fingerprint)) {
      this.#asked.add(fingerprint);
      const description = printableLine(item.description);
      (allowed ? this.granted : this.withheld).push({
        ...item,
        description,
        content: item.content ?? item.description,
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

  /** Holds from the next time that the configuration is loaded. */
  async save(items: readonly TrustItem[] = this.withheld): Promise<void> {
    const added = items.map((item) => this.#fingerprint(item));
    await updateJsonFile(this.#path, ['powers'], (saved) => [...new Set([...((saved ?? []) as string[]), ...added])]);
  }

  static revoke(places: Places): void {
    rmSync(trustFile(places), { force: true });
  }

  #fingerprint({ kind, origin, description, content }: TrustItem): string {
    const { projectRoot, mainRoot } = this.#places;
    const file = displayPath(isInside(projectRoot, origin) ? projectRoot : mainRoot, origin);
    return shortHash(JSON.stringify([kind, file, content ?? description]));
  }
}

/** As in "2 hooks, 1 MCP server". `withKeys` names the settings that the noun leaves open: "1 variable (env.PATH)". */
export function countItems(items: readonly TrustItem[], withKeys = false): string {
  const describe = (kind: string): string => {
    const ofKind = items.filter((item) => item.kind === kind);
    const keys = new Set(ofKind.map(({ description }) => description.split(': ', 1)[0]));
    const isVague = withKeys && /^(setting|variable|plugin)$/.test(kind);
    return counted(ofKind.length, kind) + (isVague ? ` (${clip([...keys].join(', '), 1000)})` : '');
  };
  return [...new Set(items.map(({ kind }) => kind))].map(describe).join(', ');
}

/** The items under the files that ask for them. */
export function listItems({ projectRoot }: Places, items: readonly TrustItem[]): string {
  const byFile = new Map<string, string>();
  for (const { origin, description } of items) byFile.set(origin, `${byFile.get(origin) ?? ''}\n  ${description}`);
  return [...byFile].map(([origin, lines]) => printable(displayPath(projectRoot, origin)) + lines).join('\n');
}

export function describeTrust(places: Places, { granted, withheld }: Trust): string {
  const parts = [
    granted.length > 0 && `Trusted:\n${listItems(places, granted)}`,
    withheld.length > 0 && `Off until you run \`mini-agent trust\`:\n${listItems(places, withheld)}`,
  ];
  return parts.filter(Boolean).join('\n\n') || `Nothing in ${places.projectRoot} needs trust.`;
}

/** Its answer is `yes` or `no`. */
export function trustQuestion(places: Places, items: readonly TrustItem[]): ChoiceQuestion {
  return {
    kind: 'choice',
    title: `Trust this project? It asks for ${countItems(items)}.`,
    // As indented code, which nothing in the project's text can end.
    body: listItems(places, items).replace(/^/gm, '    '),
    options: [
      { value: 'no', label: 'No, go on without them' },
      { value: 'yes', label: 'Yes, trust each until it changes' },
    ],
  };
}
