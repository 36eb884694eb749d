import type { Keybinding } from '../../config/keybindings.ts';
import type { Key } from '../terminal/keys.ts';

/** Contexts and actions have Claude Code's names, so that its `keybindings.json` applies. Commas part the keys. */
export const DEFAULT_KEYS = {
  Global: {
    'app:interrupt': 'ctrl+c',
    'app:exit': 'ctrl+d',
    'app:suspend': 'ctrl+z',
    'app:redraw': 'ctrl+l',
    'app:toggleTodos': 'ctrl+t',
    'app:toggleTranscript': 'ctrl+o',
    'history:search': 'ctrl+r',
  },
  Chat: {
    'chat:submit': 'enter',
    'chat:newline': 'ctrl+j,alt+enter,shift+enter',
    'chat:cancel': 'escape',
    'chat:clearInput': '',
    'chat:undo': 'ctrl+_',
    'chat:cycleMode': 'shift+tab',
    'chat:modelPicker': 'alt+p',
    'chat:externalEditor': 'ctrl+g,ctrl+x ctrl+e',
    'chat:stash': 'ctrl+s',
    'chat:imagePaste': 'ctrl+v,alt+v',
    'chat:sendNow': 'ctrl+x ctrl+s',
    'history:previous': 'up,ctrl+p',
    'history:next': 'down,ctrl+n',
  },
  Task: { 'task:background': 'ctrl+b,ctrl+x ctrl+b' },
  Autocomplete: {
    'autocomplete:accept': 'tab',
    'autocomplete:dismiss': 'escape',
    'autocomplete:previous': 'up,ctrl+p',
    'autocomplete:next': 'down,ctrl+n',
  },
  HistorySearch: {
    'historySearch:next': 'ctrl+r',
    'historySearch:accept': 'enter,tab',
    'historySearch:cancel': 'escape,ctrl+c',
  },
  Confirmation: { 'confirm:nextField': 'tab', 'confirm:cycleMode': 'shift+tab', 'confirm:toggle': 'space' },
  Select: {
    'select:previous': 'up,ctrl+p',
    'select:next': 'down,ctrl+n',
    'select:pageUp': 'pageup',
    'select:pageDown': 'pagedown',
    'select:accept': 'enter',
    'select:cancel': 'escape',
  },
  Tabs: { 'tabs:previous': 'left,shift+tab', 'tabs:next': 'right,tab' },
  Transcript: {
    'transcript:exit': 'escape,enter,q,ctrl+o',
    'scroll:lineUp': 'up,k,ctrl+p',
    'scroll:lineDown': 'down,j,ctrl+n',
    'scroll:pageUp': 'pageup,b',
    'scroll:pageDown': 'pagedown,space',
    'scroll:top': 'home,g',
    'scroll:bottom': 'end,G',
    'tabs:previous': 'left',
    'tabs:next': 'right',
  },
} as const;

export type Context = keyof typeof DEFAULT_KEYS;
export type Action = { [Name in Context]: keyof (typeof DEFAULT_KEYS)[Name] }[Context] | `command:${string}`;

const SAME_ACTION: Record<string, Action> = {
  'confirm:yes': 'select:accept',
  'confirm:no': 'select:cancel',
  'confirm:previous': 'select:previous',
  'confirm:next': 'select:next',
  'chat:queueSubmit': 'chat:submit',
};

const DEFAULT_BINDINGS: Keybinding[] = Object.entries(DEFAULT_KEYS).flatMap(([context, actions]) =>
  Object.entries<string>(actions).flatMap(([action, all]) => all.split(',').map((keys) => ({ context, keys, action }))),
);

export function isAction(name: string): boolean {
  return name.startsWith('command:') || DEFAULT_BINDINGS.some(({ action }) => action === name);
}

/** Gives keys their actions. The user's bindings beat the defaults of the same context. */
export class Keymap {
  /** The first keys of a chord. */
  #pending = '';

  constructor(readonly own: () => Keybinding[] = () => []) {}

  /** Undefined for a key that begins a chord, or that the user has unbound. */
  resolve(key: Key, contexts: Context[]): Key | undefined {
    const name = key.name === 'text' && key.text?.length === 1 ? key.text.replace(' ', 'space') : key.name;
    const keys = this.#pending + name;
    const all = [...this.own().toReversed(), ...DEFAULT_BINDINGS];
    const inForce = [...contexts, 'Global'].flatMap((wanted) => all.filter(({ context }) => context === wanted));
    const find = (wanted: string): Keybinding | undefined => inForce.find((binding) => binding.keys === wanted);
    const binding = find(keys);
    const begins = !binding?.action && inForce.some((it) => it.keys.startsWith(`${keys} `) && find(it.keys)?.action);
    const wasInChord = this.#pending !== '';
    this.#pending = begins ? `${keys} ` : '';
    if (begins || binding?.action === null) return undefined;
    if (!binding) return wasInChord ? this.resolve(key, contexts) : key;
    return { ...key, action: SAME_ACTION[binding.action] ?? (binding.action as Action) };
  }
}
