import type { App, CommandInfo } from '../../app/handle.ts';

interface Suggestion {
  /** Replaces the text from `start` to the caret. */
  text: string;
  label: string;
  description?: string;
}

export interface Suggestions {
  /** Enter runs a `command` and takes a `mention`. It takes an `offer` only once the user has moved to it. */
  kind: 'command' | 'mention' | 'offer';
  start: number;
  items: Suggestion[];
}

const MAX_PATHS = 30;
const NEARBY = 500;

/** What may come next, where `before` is the draft up to the caret. A `!` line is completed only when Tab `asks`. */
export async function suggest(app: App, before: string, asks: boolean): Promise<Suggestions | undefined> {
  const near = before.slice(-NEARBY);
  const startOf = (word: string): number => before.length - word.length;
  if (before.startsWith('!')) {
    const [word = ''] = /(?<=^!|[\s=<>|;])(?:\\.|[^\s\\=<>|;])*$/.exec(near) ?? [];
    return asks ? { kind: 'offer', start: startOf(word), items: await shellPaths(app, word) } : undefined;
  }
  if (/^\/[^\s/]*$/.test(before)) return { kind: 'command', start: 0, items: matching(app.commands(), before) };
  const [mention, quoted, bare = ''] = /(?<=^|\s)@(?:"([^"\n]*)|([^\s"]*))$/.exec(near) ?? [];
  if (mention) return { kind: 'mention', start: startOf(mention), items: await mentions(app, quoted ?? bare) };
  return suggestOffers(app, before);
}

async function suggestOffers(app: App, before: string): Promise<Suggestions | undefined> {
  const [, name, typed = ''] = /^\/([^\s/]+) (.{0,500})$/.exec(before) ?? [];
  if (name) {
    const found = await app.completeArgument(name, typed);
    const items = found.map(({ value, description }) => ({ text: value, label: value, description }));
    return { kind: 'offer', start: name.length + 2, items };
  }
  const [word] = /(?<=\s)\/[^\s/]+$/.exec(before.slice(-NEARBY)) ?? [];
  if (!word) return undefined;
  const { skills } = app.loaded();
  const offered = app.commands().filter((it) => skills.includes(it.name) && it.name.startsWith(word.slice(1)));
  return { kind: 'offer', start: before.length - word.length, items: matching(offered, word) };
}

/** What a command takes, once its name and a space have been typed. */
export function argumentHint(app: App, draft: string): string | undefined {
  return /^\/\S+ $/.test(draft) ? app.commands().find(({ name }) => draft === `/${name} `)?.argumentHint : undefined;
}

function matching(all: CommandInfo[], typed: string): Suggestion[] {
  // Of two commands with one name, only the first can be run.
  const names = new Set<string>();
  const commands = all.filter(({ name }) => !names.has(name) && names.add(name));
  const wanted = typed.slice(1).toLowerCase();
  const tests = [
    (name: string): boolean => name === wanted,
    (name: string): boolean => name.startsWith(wanted),
    (name: string): boolean => name.includes(wanted),
  ];
  // A name that shows goes before an alias that does not.
  const matches = tests.flatMap((test) => [
    ...commands.filter(({ name }) => test(name.toLowerCase())),
    ...commands.filter(({ aliases }) => aliases?.some(test)),
  ]);
  return [...new Set(matches)].map(({ name, description }) => ({ text: `/${name} `, label: `/${name}`, description }));
}

async function mentions(app: App, typed: string): Promise<Suggestion[]> {
  const files = (await app.completePath(typed, MAX_PATHS)).map((path) => {
    const quote = /\s/.test(path) ? '"' : '';
    // A folder stays open, so that completion goes on inside it.
    return { text: `@${quote}${path}${path.endsWith('/') ? '' : `${quote} `}`, label: path };
  });
  const wanted = typed.toLowerCase();
  const agents = app
    .loaded()
    .agentTypes.filter(
      ({ name }) => wanted && [name, `agent-${name}`].some((it) => it.toLowerCase().startsWith(wanted)),
    )
    .map(({ name, description }) => ({ text: `@agent-${name} `, label: `agent-${name}`, description }));
  const named = files.filter(({ label }) => label.toLowerCase().includes(wanted));
  return [...named, ...agents, ...files.filter((file) => !named.includes(file))];
}

/** The entries of one folder, as a shell completes them. */
async function shellPaths(app: App, word: string): Promise<Suggestion[]> {
  const typed = word.replace(/\\(.)/g, '$1');
  const base = /^~?\//.test(typed) ? '' : `${app.status().shellCwd}/`;
  return (await app.completePath(base + typed, MAX_PATHS)).map((found) => {
    const path = found.slice(base.length);
    return { text: path.replace(/[\s'"\\$`&|;<>()*?![\]{}#]/g, '\\$&') + (path.endsWith('/') ? '' : ' '), label: path };
  });
}
