import { type Config, loadConfig } from '../config/config.ts';
import { updateJsonFile } from '../config/json-file.ts';
import { ownSettingsFile, shortPath } from '../config/places.ts';
import { trustQuestion } from '../config/trust.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { ChoiceQuestion } from '../core/question.ts';
import { writeError, writeOut } from '../print/streams.ts';
import { loadRepl } from '../ui/load.ts';
import { askForKey, saveKey } from './login.ts';

const LOCAL_SERVERS = { Ollama: 11434, 'LM Studio': 1234, 'llama.cpp': 8080, vLLM: 8000 };

/** Asks what must be known before the REPL opens. Resolves to nothing when the user leaves instead of answering. */
export async function askFirstQuestions(config: Config): Promise<Config | undefined> {
  const trusted = await askForTrust(config);
  return trusted && askForModel(trusted);
}

async function ask(question: ChoiceQuestion): Promise<string[] | undefined> {
  return (await loadRepl()).askOnce(question);
}

async function askForTrust(config: Config): Promise<Config | undefined> {
  if (config.trust.withheld.length === 0) return config;
  const answer = await ask(trustQuestion(config, config.trust.withheld));
  if (answer?.[0] !== 'yes') return answer && config;
  await config.trust.save();
  // A link that is now trusted may lead to more.
  return askForTrust(loadConfig(config.options));
}

/** Offers a key or a local server until one is set up or the user puts it off. */
async function askForModel(config: Config): Promise<Config | undefined> {
  const { keyAdvice, baseUrl, source, profile, firstParty } = config.connection;
  if (!keyAdvice) return config;
  // Somebody who has named an endpoint wants no other.
  const isOpen = firstParty && source === 'default' && !profile;
  const answer = await ask({
    kind: 'choice',
    title: `There is no key for ${baseUrl.host} yet.`,
    options: [
      { value: 'key', label: 'Enter an API key', description: firstParty ? 'from platform.claude.com' : undefined },
      ...(isOpen
        ? [{ value: 'local', label: 'Use a local server', description: Object.keys(LOCAL_SERVERS).join(', ') }]
        : []),
      { value: 'later', label: 'Not now' },
    ],
  });
  if (!answer || answer[0] === 'later') return answer && config;
  const saved = await (answer[0] === 'key' ? enterKey(config) : chooseServer(config)).catch((error: unknown) =>
    writeError(messageOf(error)),
  );
  return askForModel(loadConfig(saved ? { ...config.options, profile: saved } : config.options));
}

async function enterKey(config: Config): Promise<void> {
  const key = await askForKey(config);
  if (key !== undefined) await saveKey(config, key);
}

/** Resolves to the name of the profile that it has saved. */
async function chooseServer(config: Config): Promise<string | undefined> {
  const servers = Object.entries(LOCAL_SERVERS).map(([label, port]) => {
    const value = `http://localhost:${port}`;
    return { label, value, description: value };
  });
  const [baseUrl] =
    (await ask({
      kind: 'choice',
      title: 'Which server? For another URL, choose the last row.',
      options: servers,
      freeText: true,
    })) ?? [];
  if (!baseUrl) return undefined;
  // As a profile, it is given none of the keys that are set for other addresses.
  const profile = { provider: 'openai', baseUrl: baseUrl.trim() };
  const name = config.connections.profiles.has('local') ? `local-${config.connections.profiles.size}` : 'local';
  const settings = JSON.stringify({ profiles: { [name]: profile } });
  const { connection } = loadConfig({ ...config.options, settings, profile: name });
  const client = await (await import('../model/client.ts')).createModelClient(connection, config.env);
  const models = await client.models(new AbortController().signal);
  if (!models)
    throw new UsageError(`Nothing answers at ${connection.baseUrl.origin}. Start the server, and try again.`);
  if (models.length === 0)
    throw new UsageError(`${connection.baseUrl.origin} lists no model. Add one that can call tools.`);
  const options = models.map((value) => ({ value, label: value }));
  const [model] = (await ask({ kind: 'choice', title: 'Which model?', options, searchable: true })) ?? [];
  if (!model) return undefined;
  const file = ownSettingsFile(config, 'user');
  await updateJsonFile(file, ['profiles', name], () => ({ ...profile, model }));
  await updateJsonFile(file, ['profile'], () => name);
  writeOut(`Saved as the profile "${name}" in ${shortPath(config, file)}. Later runs start on it too.\n`);
  return name;
}
