import say from '../../prompts/structured-output.md';
import type { JsonObject } from '../core/blocks.ts';
import type { Options } from '../core/options.ts';
import type { Tool } from '../core/tool.ts';

/** Takes the answer through a tool, since that works on every endpoint and with every schema. */
export class StructuredOutput {
  readonly #schema: JsonObject;
  #answer: unknown;

  constructor(schema: JsonObject) {
    this.#schema = schema;
  }

  addTo(options: Options): Options {
    const insist = async (): Promise<JsonObject> =>
      this.#answer === undefined ? { decision: 'block', reason: say('missing') } : {};
    return {
      ...options,
      customTools: [...(options.customTools ?? []), this.#tool()],
      hookCallbacks: [...(options.hookCallbacks ?? []), { event: 'Stop', call: insist }],
    };
  }

  /** The turn's answer, if the model gave a valid one. */
  take(): unknown {
    const answer = this.#answer;
    this.#answer = undefined;
    return answer;
  }

  #tool(): Tool {
    const { $schema: _dialect, ...given } = this.#schema;
    // The API wants a plain object at a tool schema's root.
    const wrapped = given.type !== 'object' || ['anyOf', 'oneOf', 'allOf'].some((keyword) => keyword in given);
    const schema = wrapped ? underAnswer(given) : given;
    return {
      name: 'StructuredOutput',
      description: say('description'),
      origin: '--json-schema',
      schema,
      plan: (input) => ({
        title: '',
        effects: [],
        run: () => {
          this.#answer = wrapped ? input.answer : input;
          return { content: say('taken'), endsTurn: true };
        },
      }),
    };
  }
}

/** Makes a schema that of the property `answer`. Its definitions stay at the root, and its other references follow it. */
function underAnswer(schema: JsonObject): JsonObject {
  const text = JSON.stringify(schema).replace(/"\$ref":"#(?=["/])(?!\/\$defs|\/definitions)/g, '$&/properties/answer');
  const { $defs, definitions, ...answer } = JSON.parse(text) as JsonObject;
  const tables = Object.entries({ $defs, definitions }).filter(([, table]) => table);
  return { type: 'object', properties: { answer }, required: ['answer'], ...Object.fromEntries(tables) };
}
