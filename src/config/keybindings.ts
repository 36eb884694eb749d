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

type Blocks = { context?: string; bindings?: Record<string, unknown> }[];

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
      .flatMap(({ context = '', bindings = {} }) =>
        Object.entries(bindings).map(([keys, action]) => ({
          context: contextNamed(context, path),
          keys: keysIn(keys)
            .map((key) => normalKey(key, path))
            .join(' '),
          action: typeof action === 'string' ? action.trim() : null,
        })),
      )
      .filter(({ keys }) => !RESERVED.test(keys));
  } catch (error) {
    warn(`${messageOf(error)} Its keys are not bound.`);
    return [];
  }
}

function contextNamed(written: string, path: string): string {
  if (!written.trim()) throw new Error(`${path}: each block needs a "context", such as "Chat".`);
  return written.trim().replace(/^./, (first) => first.toUpperCase());
}

/** The keys of a chord. The spaces in `ctrl + k` part none. */
function keysIn(chord: string): string[] {
  return chord
    .trim()
    .replace(/(?<=[a-z]{3}) ?\+ ?(?=\S)/gi, '+')
    .split(/\s+/);
}

function normalKey(written: string, path: string): string {
  const parts = written.split(/\+(?=.)/);
  const key = parts.pop() ?? '';
  // Without its modifier, the binding would take a letter away from typing.
  const unknown = parts.find((part) => !Object.values(MODIFIERS).some((forms) => forms.test(part.toLowerCase())));
  if (unknown)
    throw new Error(`${path}: "${unknown}" in "${written}" is none of ${Object.keys(MODIFIERS).join(', ')}.`);
  const held = Object.entries(MODIFIERS).flatMap(([name, forms]) =>
    parts.some((part) => forms.test(part.toLowerCase())) ? name : [],
  );
  if (key.length === 1 && held.length === 0) return key;
  if (key.length === 1 && held.join() === 'shift') return key.toUpperCase();
  return [...held, NAMES[key.toLowerCase()] ?? key.toLowerCase()].join('+');
}
