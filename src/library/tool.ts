import { checkedContent } from '../app/input/content.ts';
import { asObject, isObject, type JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import { exactJson, rounded } from '../core/integers.ts';
import type * as Public from '../core/public.ts';
import { clip } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';

export const tool: typeof Public.tool = (name, description, given, run, { readOnly = false } = {}) => {
  const standard = given['~standard'] as Public.StandardSchema<unknown>['~standard'] | undefined;
  if ((standard || '_def' in given) && !standard?.jsonSchema)
    throw new UsageError(
      `The schema of ${name} cannot give its JSON Schema, as in Zod 3 and zod/mini. Use a current Zod 4, or pass a JSON Schema.`,
    );
  const { $schema: _dialect, ...schema } =
    standard?.jsonSchema.input({ target: 'draft-2020-12' }) ?? (given as JsonObject);
  if (!/^[\w-]{1,64}$/.test(name))
    throw new UsageError(`The tool name "${name}" must be 1 to 64 letters, digits, _ or -.`);
  if (schema.type !== 'object') {
    throw new UsageError(
      `The schema of ${name} must describe an object: { type: 'object', ... } or z.object({ ... }).`,
    );
  }
  // Refinements, defaults and transforms have no JSON Schema, so the schema itself has the last word.
  async function parse(input: JsonObject): Promise<unknown> {
    const parsed = (await standard?.validate(input)) ?? { value: input };
    if (parsed.issues) throw new Error(`Invalid input: ${parsed.issues.map(({ message }) => message).join('; ')}`);
    return parsed.value;
  }
  return {
    name,
    description,
    schema,
    readOnly,
    run: async (input, context) => run((await parse(input)) as never, context),
  };
};

export function toAgentTool({ name, description, schema, readOnly, run }: Public.CustomTool): Tool {
  if (typeof run !== 'function') throw new UsageError('Each entry of tools must be a name, or come from tool().');
  return {
    name,
    description,
    schema,
    origin: 'the caller',
    plan: (input, { signal }) => ({
      title: clip(exactJson(input), 200),
      effects: [{ kind: 'external', readOnly }],
      async run() {
        if (rounded(input) !== input)
          throw new Error('An integer in the input has more digits than this tool can hold. Pass it as a string.');
        // A copy, since the input is part of the logged reply.
        const output: unknown = await run(structuredClone(input), { signal });
        return { content: isContent(output) ? await checkedContent(output) : (JSON.stringify(output) ?? '') };
      },
    }),
  };
}

function isContent(output: unknown): boolean {
  return typeof output === 'string' || (Array.isArray(output) && output.length > 0 && output.every(isBlock));
}

/** A row of data may have a `type` too. With any field that a block lacks, it is one. */
function isBlock(value: unknown): boolean {
  const { type, cache_control: _mark, ...fields } = asObject(value);
  const hasOnly = (...names: string[]): boolean => Object.keys(fields).every((name) => names.includes(name));
  if (type === 'text') return typeof fields.text === 'string' && hasOnly('text');
  const hasSource = isObject(fields.source) && typeof fields.source.type === 'string';
  if (type === 'image') return hasSource && hasOnly('source');
  return type === 'document' && hasSource && hasOnly('source', 'title', 'context', 'citations');
}
