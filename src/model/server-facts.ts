import { isObject, type JsonObject, valueAt } from '../core/blocks.ts';
import type { ModelInfo } from '../core/models.ts';

/** Resolves to the JSON at a path of the server, or to nothing if it has none. It rejects when there is no answer. */
export type AskServer = (path: string, post?: { body: JsonObject; isSlow?: boolean }) => Promise<unknown>;

export type ServerFacts = Partial<
  Pick<ModelInfo, 'contextWindow' | 'maxOutput' | 'takesImages' | 'takesEffort' | 'server'>
>;

/** `api` is the path that holds `/models`. */
export async function askForFacts(ask: AskServer, api: string, model: string): Promise<ServerFacts> {
  const models = listAt(await ask(`${api}/models`), 'data');
  // llama.cpp serves its one model under any name.
  const entry = models.find(({ id }) => id === model) ?? models.find(({ meta }) => meta && models.length === 1);
  const listed = fromListing(entry);
  if (listed.contextWindow && listed.server !== 'llama.cpp') return listed;
  const root = api.replace(/\/v1$/, '');
  const own: AskServer = (path, post) => ask(root + path, post);
  const answers = await Promise.all([llamaCpp, ollama, lmStudio].map((server) => server(own, model)));
  return { ...listed, ...answers.find(Boolean) };
}

/** The names that the server offers. */
export async function askForModels(ask: AskServer, api: string): Promise<string[]> {
  return listAt(await ask(`${api}/models`), 'data').flatMap(({ id }) => (typeof id === 'string' ? id : []));
}

function fromListing(entry: unknown): ServerFacts {
  const paths = 'meta.n_ctx max_model_len top_provider.context_length context_length context_window max_input_tokens';
  const inputs = valueAt(entry, 'architecture.input_modalities');
  return known({
    contextWindow: paths
      .split(' ')
      .map((path) => countAt(entry, path))
      .find(Boolean),
    maxOutput: countAt(entry, 'top_provider.max_completion_tokens'),
    takesImages: Array.isArray(inputs) ? inputs.includes('image') : undefined,
    server: valueAt(entry, 'meta.n_ctx') ? 'llama.cpp' : valueAt(entry, 'max_model_len') ? 'vLLM' : undefined,
  });
}

async function llamaCpp(ask: AskServer): Promise<ServerFacts | undefined> {
  const props = await ask('/props');
  const contextWindow = countAt(props, 'default_generation_settings.n_ctx');
  if (!contextWindow) return undefined;
  return known({ server: 'llama.cpp', contextWindow, takesImages: flagAt(props, 'modalities.vision') });
}

async function ollama(ask: AskServer, model: string): Promise<ServerFacts | undefined> {
  const windowIn = (running: unknown): number | undefined =>
    countAt(
      listAt(running, 'models').find(({ name }) => name === model || name === `${model}:latest`),
      'context_length',
    );
  const running = await ask('/api/ps');
  if (!Array.isArray(valueAt(running, 'models'))) return undefined;
  // Only a loaded model has a window, and a request without a prompt loads it.
  const contextWindow =
    windowIn(running) ??
    (await ask('/api/generate', { body: { model }, isSlow: true }).then(async () => windowIn(await ask('/api/ps'))));
  const abilities = valueAt(await ask('/api/show', { body: { model } }), 'capabilities');
  const can = (ability: string): boolean | undefined =>
    Array.isArray(abilities) ? abilities.includes(ability) : undefined;
  return known({ server: 'Ollama', contextWindow, takesImages: can('vision'), takesEffort: can('thinking') });
}

async function lmStudio(ask: AskServer, model: string): Promise<ServerFacts | undefined> {
  const entry = listAt(await ask('/api/v1/models'), 'models').find(
    (entry) => entry.key === model || listAt(entry, 'loaded_instances').some(({ id }) => id === model),
  );
  if (!entry) return undefined;
  const instances = listAt(entry, 'loaded_instances');
  const contextWindow = countAt(instances.find(({ id }) => id === model) ?? instances[0], 'config.context_length');
  return known({ server: 'LM Studio', contextWindow, takesImages: flagAt(entry, 'capabilities.vision') });
}

function known(facts: ServerFacts): ServerFacts {
  return Object.fromEntries(Object.entries(facts).filter(([, value]) => value !== undefined));
}

function listAt(json: unknown, path: string): JsonObject[] {
  return [valueAt(json, path)].flat().filter(isObject);
}

function countAt(json: unknown, path: string): number | undefined {
  const value = valueAt(json, path);
  return Number.isInteger(value) && Number(value) > 0 ? Number(value) : undefined;
}

function flagAt(json: unknown, path: string): boolean | undefined {
  const value = valueAt(json, path);
  return typeof value === 'boolean' ? value : undefined;
}
