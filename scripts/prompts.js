import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

// A file in prompts/ is imported as its text. One that holds several texts, each under a `## name` heading and with
// `{{slots}}`, is imported as a function that fills them. Running this script declares each name and slot to the compiler.

const root = join(import.meta.dirname, '..');

function textsIn(markdown) {
  const parts = markdown.split(/^## /m).slice(1);
  return parts.map((part) => [part.split('\n', 1)[0].trim(), part.slice(part.indexOf('\n')).trim()]);
}

export function promptModule(markdown) {
  const texts = textsIn(markdown);
  if (texts.length === 0) return `export default ${JSON.stringify(markdown.trim())};`;
  return `const texts = ${JSON.stringify(Object.fromEntries(texts))};
export default (name, values) => texts[name].replace(/\\{\\{(\\w+)\\}\\}/g, (_, slot) => values[slot]);`;
}

function declaration(name) {
  const fields = textsIn(readFileSync(join(root, 'prompts', name), 'utf8')).map(([key, text]) => {
    const slots = [...new Set(text.match(/(?<=\{\{)\w+(?=\}\})/g))].map((slot) => `'${slot}'`);
    return `'${key}': ${slots.join(' | ') || 'never'}`;
  });
  const type = fields.length > 0 ? `Phrases<{ ${fields.join('; ')} }>` : 'string';
  return `declare module '*/prompts/${name}' {\n  const prompt: ${type};\n  export default prompt;\n}\n`;
}

const PHRASES = `type Phrases<Slots> = <Name extends keyof Slots>(
  name: Name,
  ...values: [Slots[Name]] extends [never] ? [] : [Record<Slots[Name] & string, string | number>]
) => string;\n`;

export function declarePrompts() {
  const names = readdirSync(join(root, 'prompts'), { recursive: true }).filter((name) => name.endsWith('.md'));
  writeFileSync(join(root, 'src/prompts.d.ts'), PHRASES + names.map(declaration).join(''));
}

if (process.argv[1] === import.meta.filename) declarePrompts();
