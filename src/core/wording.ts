type Values = Record<string, string | number>;

/** Fills the `{{name}}` slots of a file in `prompts/`. A slot with no value is a bug, so it throws. */
export function fill(template: string, values: Values = {}): string {
  return template.trim().replace(/\{\{(\w+)\}\}/g, (_slot, name: string) => {
    const value = values[name];
    if (value === undefined) throw new Error(`No value for {{${name}}} in a prompt`);
    return String(value);
  });
}

/** Reads a file in `prompts/` that holds several texts, each under a `## name` heading. */
export function phrases(markdown: string): (name: string, values?: Values) => string {
  const templates = new Map<string, string>();
  for (const part of markdown.split(/^## /m).slice(1)) {
    const headingEnd = part.indexOf('\n');
    templates.set(part.slice(0, headingEnd).trim(), part.slice(headingEnd));
  }
  return (name, values) => {
    const template = templates.get(name);
    if (template === undefined) throw new Error(`No prompt is named "${name}"`);
    return fill(template, values);
  };
}
