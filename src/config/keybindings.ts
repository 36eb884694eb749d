import { join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import { stampOf } from '../host/files.ts';
import { readJsonFile } from './json-file.ts';
import type { Places } from './places.ts';

export interface Keybinding {
  context: string;
  /** Such as `ctrl+alt+k`. A space parts the keys of a chord. */
  keys: string;
  /** Null unbinds. */
  action: string | null;
}

type Blocks = { context: string; bindings?: Record<string, unknown> }[];

/** The keys have no shape, since one would drop the null that unbinds. */
const SHAPE = { bindings: [{ context: 'string' }] } as const;
const MODIFIERS = {
  ctrl: /^(ctrl|control)$/,
  alt: /^(alt|opt|option|meta)$/,
  shift: /^shift$/,
  super: /^(cmd|command|super|win)$/,
};
const NAMES: Record<string, string> = { esc: 'escape', return: 'enter', del: 'delete' };
/** There must always be a way out. */
const RESERVED = /^ctrl\+[cd]\b/;

/** The user's `keybindings.json` files, weakest first. They are read again after a change; a broken one is left out. */
export function watchKeybindings({ claudeDir, stateDir }: Places, warn: (text: string) => void): () => Keybinding[] {
  const paths = [claudeDir, stateDir].map((folder) => join(folder, 'keybindings.json'));
  let known = { stamps: '', bindings: [] as Keybinding[] };
  return () => {
    const stamps = paths.map(stampOf).join();
    if (stamps !== known.stamps) known = { stamps, bindings: paths.flatMap((path) => read(path, warn)) };
    return known.bindings;
  };
}

function read(path: string, warn: (text: string) => void): Keybinding[] {
  try {
    const blocks = (readJsonFile(path, SHAPE)?.bindings ?? []) as Blocks;
    return blocks
      .flatMap(({ context, bindings = {} }) =>
        Object.entries(bindings).map(([keys, action]) => ({
          context,
          keys: keys.trim().split(/\s+/).map(normalKey).join(' '),
          action: typeof action === 'string' ? action : null,
        })),
      )
      .filter(({ keys }) => !RESERVED.test(keys));
  } catch (error) {
    warn(`${messageOf(error)} Its keys are not bound.`);
    return [];
  }
}

function normalKey(written: string): string {
  const parts = written.split(/\+(?=.)/);
  const key = parts.pop() ?? '';
  const held = Object.entries(MODIFIERS).flatMap(([name, forms]) =>
    parts.some((part) => forms.test(part.toLowerCase())) ? name : [],
  );
  if (key.length === 1 && held.length === 0) return key;
  if (key.length === 1 && held.join() === 'shift') return key.toUpperCase();
  return [...held, NAMES[key.toLowerCase()] ?? key.toLowerCase()].join('+');
}
