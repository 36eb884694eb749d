import { isObject, type JsonObject } from '../core/blocks.ts';

// The API rejects a whole request for one schema that is not draft 2020-12, so only the plain ones are declared.

const TYPES = new Set<unknown>(['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']);
const PROPERTY_NAME = /^[\w.-]{1,64}$/;
const MAX_NESTING = 20;

type Check = (value: unknown, isSchema: (inner: unknown) => boolean) => boolean;

const isSet = (value: unknown, check: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(check) && new Set(value).size === value.length;

const CHECKS: [keyword: RegExp, check: Check][] = [
  [/^type$/, (value) => isSet([value].flat(), (type) => TYPES.has(type))],
  [/^required$/, (value) => isSet(value, (name) => typeof name === 'string')],
  [/^(enum|examples)$/, (value) => Array.isArray(value)],
  [/^(title|description|format|pattern)$/, (value) => typeof value === 'string'],
  [/^(uniqueItems|deprecated|readOnly|writeOnly|nullable)$/, (value) => typeof value === 'boolean'],
  [/^(m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf)$/, (value) => typeof value === 'number'],
  [/^(items|additionalProperties|propertyNames|not)$/, (value, isSchema) => isSchema(value)],
  [
    /^(anyOf|oneOf|allOf|prefixItems)$/,
    (value, isSchema) => Array.isArray(value) && value.length > 0 && value.every(isSchema),
  ],
  [/^(properties|\$defs|definitions)$/, (value, isSchema) => isObject(value) && Object.values(value).every(isSchema)],
  [/^(default|const|example|x-.*)$/, () => true],
];

function isPlain(schema: unknown, references: Set<unknown>, depth = 0): boolean {
  if (!isObject(schema) || depth > MAX_NESTING) return typeof schema === 'boolean';
  const isSchema = (inner: unknown): boolean => isPlain(inner, references, depth + 1);
  return Object.entries(schema).every(([key, value]) =>
    key === '$ref' ? references.has(value) : CHECKS.find(([keyword]) => keyword.test(key))?.[1](value, isSchema),
  );
}

/** Whether a request can safely declare this as a tool's input schema. */
export function isDeclarable(schema: JsonObject): boolean {
  const references = ['$defs', 'definitions'].flatMap((table) =>
    Object.keys(schema[table] ?? {}).map((name) => `#/${table}/${name}`),
  );
  return (
    schema.type === 'object' &&
    !['anyOf', 'oneOf', 'allOf', 'not', 'enum', '$ref'].some((keyword) => keyword in schema) &&
    Object.keys(schema.properties ?? {}).every((name) => PROPERTY_NAME.test(name)) &&
    // Half of a character.
    !/\\ud[89a-f]/.test(JSON.stringify(schema)) &&
    isPlain(schema, new Set(references))
  );
}
