import { Validator } from '@cfworker/json-schema';
import type { JsonObject } from './blocks.ts';

const validators = new WeakMap<JsonObject, Validator>();

/** How `value` breaks a JSON Schema, in words that let the model correct it. */
export function schemaProblem(schema: JsonObject, value: unknown): string | undefined {
  // The validator annotates the schema that it is given, and that object also goes on the wire.
  const validator = validators.get(schema) ?? new Validator(structuredClone(schema), '2020-12');
  validators.set(schema, validator);
  const problem = validator.validate(value).errors.at(-1);
  return problem && `${problem.instanceLocation.replace('#', 'input')}: ${problem.error}`;
}
