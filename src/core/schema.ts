import type { Validator } from '@cfworker/json-schema';
import type { JsonObject } from './blocks.ts';
import { messageOf } from './errors.ts';
import { rounded } from './integers.ts';

const validators = new WeakMap<JsonObject, Validator>();

/** How `value` breaks a JSON Schema, in words that let the model correct it. */
export function schemaProblem(schema: JsonObject, value: unknown, ownerChecks = false): string | undefined {
  try {
    const library = require('@cfworker/json-schema') as typeof import('@cfworker/json-schema');
    // The validator annotates the schema that it is given, and that object also goes on the wire.
    const validator = validators.get(schema) ?? new library.Validator(structuredClone(rounded(schema)), '2020-12');
    validators.set(schema, validator);
    const problem = validator.validate(rounded(value)).errors.at(-1);
    return problem && `${problem.instanceLocation.replace('#', 'input')}: ${problem.error}`;
  } catch (error) {
    // An MCP server checks its own input, so a schema of its that cannot be applied need not block the call.
    if (ownerChecks) return undefined;
    throw new Error(`The tool's schema cannot be used. ${messageOf(error)}`);
  }
}
