import { useFocus, useFocusManager, useInput, usePaste } from 'ink';
import {
  createContext,
  type PropsWithChildren,
  type ReactNode,
  use,
  useEffect,
  useEffectEvent,
  useId,
  useLayoutEffect,
  useReducer,
  useState,
} from 'react';
import type { Context, Keymap } from '../input/keymap.ts';
import { type Key, KeyReader } from '../terminal/keys.ts';
import { Stack } from './screen.tsx';

/** Hands out keys one at a time, each after the last one's render, so that no handler sees stale state. */
class KeyQueue {
  readonly #keys: Key[] = [];
  #listener: ((key: Key) => void) | undefined;
  #isRendering = false;

  constructor(
    readonly props: KeyboardProps,
    readonly render: () => void,
  ) {}

  readonly reader = new KeyReader((key) => {
    this.#keys.push(key);
    this.#next();
  });

  listen(listener: (key: Key) => void): () => void {
    this.#listener = listener;
    setImmediate(() => this.#next());
    return () => {
      if (this.#listener === listener) this.#listener = undefined;
    };
  }

  rendered(): void {
    setImmediate(() => {
      this.#isRendering = false;
      this.#next();
    });
  }

  #next(): void {
    const key = !this.#isRendering && this.#listener && this.#keys.shift();
    if (!key) return;
    this.#isRendering = true;
    this.#listener?.(key);
    this.render();
  }
}

const QueueContext = createContext<KeyQueue | undefined>(undefined);
const IsOnTop = createContext(true);

interface KeyboardProps extends PropsWithChildren {
  keymap: Keymap;
  /** Sees each key first. True when it has dealt with it. */
  onKey?(key: Key): boolean;
}

/** Reads keys and pastes, for the component that has the focus. */
export function Keyboard(props: KeyboardProps): ReactNode {
  const [count, render] = useReducer((last: number) => last + 1, 0);
  const [queue] = useState(() => new KeyQueue(props, render));
  useInput(queue.reader.input);
  usePaste(queue.reader.paste);
  useLayoutEffect(() => queue.rendered(), [queue, count]);
  // Tab and Esc have other work to do than to move the focus.
  useLayoutEffect(useFocusManager().disableFocus, []);
  return <QueueContext value={queue}>{props.children}</QueueContext>;
}

type LayerProps = PropsWithChildren<{ isOnTop: boolean; isShown?: boolean }>;

/** Only the layer on top has the focus and the cursor. The others keep their state. */
export function Layer({ isOnTop, isShown = isOnTop, children }: LayerProps): ReactNode {
  return (
    <IsOnTop value={isOnTop}>
      <Stack display={isShown ? 'flex' : 'none'}>{children}</Stack>
    </IsOnTop>
  );
}

export function useIsOnTop(): boolean {
  return use(IsOnTop);
}

/**
 * Takes the focus for its layer. Each key comes with the action that it has in the first of `contexts` to bind it.
 * The component is rendered again after each.
 */
export function useKeys(contexts: Context[], handle: (key: Key) => void): void {
  const queue = use(QueueContext);
  const isActive = useIsOnTop();
  const id = useId();
  const { isFocused, focus } = useFocus({ id, isActive });
  const [, render] = useReducer((last: number) => last + 1, 0);
  const press = useEffectEvent((pressed: Key) => {
    const key = queue?.props.keymap.resolve(pressed, contexts);
    if (key && !queue?.props.onKey?.(key)) handle(key);
    render();
  });
  useEffect(() => {
    if (isActive && !isFocused) focus(id);
  }, [isActive, isFocused, focus, id]);
  useLayoutEffect(() => (isActive && isFocused ? queue?.listen(press) : undefined), [isActive, isFocused, queue]);
}
