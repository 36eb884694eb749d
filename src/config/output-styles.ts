import say from '../../prompts/output-styles.md';
import type { Skipped } from '../core/section.ts';
import type { Document } from './frontmatter.ts';

export interface OutputStyle {
  name: string;
  description: string;
  origin: string;
  /** Empty for the default. */
  prompt: string;
  /** The built-in advice on coding stays in the system prompt. */
  keepsCoding: boolean;
  /** A plugin's style that applies without being chosen. */
  forced?: boolean;
}

const DESCRIPTIONS = {
  Concise: 'The result and nothing else',
  Proactive: 'Starts at once and asks less',
  Explanatory: 'Explains its choices as it works',
  Learning: 'Leaves small parts for you to write',
};

const DEFAULT_STYLE: OutputStyle = {
  name: 'default',
  description: 'Brief and plain',
  origin: 'built-in',
  prompt: '',
  keepsCoding: true,
};

export function builtInStyles(): OutputStyle[] {
  const origin = 'prompts/output-styles.md';
  const named = Object.entries(DESCRIPTIONS) as [keyof typeof DESCRIPTIONS, string][];
  return [
    DEFAULT_STYLE,
    ...named.map(([name, description]) => ({ name, description, origin, prompt: say(name), keepsCoding: true })),
  ];
}

export function styleFrom(name: string, origin: string, { fields, body }: Document): OutputStyle {
  return {
    name,
    origin,
    description: fields.text('description') ?? '',
    prompt: body.trim(),
    keepsCoding: fields.flag('keepcodinginstructions') ?? false,
  };
}

/** In any case, and a plugin's also without the plugin's name. */
export function findStyle(styles: readonly OutputStyle[], given: string): OutputStyle | undefined {
  const wanted = given.trim().toLowerCase();
  return (
    styles.find(({ name }) => name.toLowerCase() === wanted) ??
    styles.find(({ name }) => name.toLowerCase().endsWith(`:${wanted}`))
  );
}

/** The style in force. Files are looked for only when one may be. */
export function chooseStyle(
  catalog: { outputStyles(): readonly OutputStyle[]; skipped(kind: 'outputStyles'): Skipped[] },
  chosen: string | undefined,
  hasPlugins: boolean,
): { style: OutputStyle; notice?: string } {
  const forced = hasPlugins ? catalog.outputStyles().find((style) => style.forced) : undefined;
  const style = forced ?? (chosen ? findStyle(catalog.outputStyles(), chosen) : DEFAULT_STYLE);
  if (style) return { style };
  const names = catalog.outputStyles().map(({ name }) => name);
  const skipped = catalog.skipped('outputStyles').map(({ path, reason }) => ` ${path} is left out: ${reason}.`);
  const notice = `There is no output style "${chosen}". Use one of: ${names.join(', ')}.${skipped.join('')}`;
  return { style: DEFAULT_STYLE, notice };
}
