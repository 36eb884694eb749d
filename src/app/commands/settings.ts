import { existsSync } from 'node:fs';
import { updateJsonFile } from '../../config/json-file.ts';
import { readSettings, trustItemOf } from '../../config/layers.ts';
import { ownSettingsFile, shortPath } from '../../config/places.ts';
import { SETTINGS, type Setting } from '../../config/settings-table.ts';
import { oneOf, UsageError } from '../../core/errors.ts';
import { EFFORTS } from '../../core/models.ts';
import type { ChoiceOption } from '../../core/question.ts';
import { LAYOUT_NAMES } from '../../core/section.ts';
import { clip } from '../../core/text.ts';
import { writePrivate } from '../../host/private-files.ts';
import { type Invocation, unquoted } from '../command.ts';
import { describeAgent, describeConfig, settingRows } from '../config-report.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';

const TABLE: Record<string, Setting> = SETTINGS;
const UNSET = 'unset';
/** A mode that checks nothing is not one key press away. */
const KNOWN_VALUES: Record<string, readonly string[]> = {
  effortLevel: EFFORTS,
  promptLayout: LAYOUT_NAMES,
  editorMode: ['normal', 'vim'],
  'permissions.defaultMode': ['default', 'acceptEdits', 'auto', 'plan', 'dontAsk'],
};

export function settingActions(runtime: Runtime): Offered {
  return [
    { value: 'show', description: 'Print all that is in force, with its origin' },
    { value: 'edit', description: 'Open your settings file' },
    ...Object.entries(TABLE).flatMap(([name, { about }]) =>
      isSingle(name)
        ? (valuesFor(runtime, name) ?? ['']).map((value) => ({ value: `${name}=${value}`, description: about }))
        : [],
    ),
  ];
}

const fileOf = ({ config }: Runtime): string => ownSettingsFile(config, 'user');

/** Lists and objects are changed in an editor. */
function isSingle(name: string): boolean {
  const shape = TABLE[name]?.shape;
  return typeof shape === 'string' && shape !== 'object';
}

function isSwitch(name: string): boolean {
  const shape = TABLE[name]?.shape;
  return shape === 'boolean' || shape === 'string or boolean';
}

function valuesFor({ config }: Runtime, name: string): readonly string[] | undefined {
  if (name === 'outputStyle') return config.catalog.outputStyles().map((style) => style.name);
  return isSwitch(name) ? ['true', 'false'] : KNOWN_VALUES[name];
}

export async function configure(invocation: Invocation): Promise<void> {
  const { runtime, args, inRepl, print } = invocation;
  if (!args && inRepl) return browse(invocation);
  if (!args || args === 'show') return print(`${describeConfig(runtime.config)}\n\n${describeAgent(runtime)}`);
  if (args === 'edit' && inRepl) return edit(invocation);
  const [, name = '', typed = ''] = /^([\w.]+)\s*=\s*(.+)$/.exec(args) ?? [];
  const value = unquoted(typed);
  const file = fileOf(runtime);
  if (!isSingle(name))
    throw new UsageError(`/config name=value changes a single value that /config lists. For the rest, edit ${file}.`);
  // A script's prompt may come from anybody. A profile's name in place of a model's leads to another endpoint.
  const isNeutral = TABLE[name]?.effect === 'neutral' && !trustItemOf(file, name, value, runtime.config.settings);
  if (!inRepl && !isNeutral) throw new UsageError(`Change ${name} in the REPL, or in ${file}.`);
  return save(invocation, name, value);
}

async function edit({ runtime, signal }: Invocation): Promise<void> {
  const path = fileOf(runtime);
  if (!existsSync(path)) writePrivate(path, '{\n}\n');
  await runtime.ask?.({ kind: 'edit', path }, signal);
  readSettings(path);
  runtime.refresh();
}

/** Those that are set come first. */
function optionsFor({ config }: Runtime): (ChoiceOption & { current?: string })[] {
  const rows = settingRows(config);
  const options = Object.entries(TABLE).map(([name, { about }]) => {
    const own = rows.filter(([path]) => `${path}.`.startsWith(`${name}.`));
    const current = isSingle(name) || own.length === 0 ? own[0]?.[1] : `${own.length} set`;
    const origins = [...new Set(own.map(([, , origin]) => origin))].join(', ');
    const description = current && `${clip(current, 30)} (${origins})`;
    return { value: name, label: name, description, preview: about, searchText: about, current };
  });
  return options.sort((a, b) => Number(!a.current) - Number(!b.current));
}

async function browse(invocation: Invocation, selected?: string): Promise<void> {
  const { runtime, choose } = invocation;
  const options = optionsFor(runtime);
  const title = 'Change which setting? (/config show prints a full report)';
  const [name] = await choose({ title, options, selected, searchable: true });
  if (!name) return;
  if (isSingle(name)) {
    const values = valuesFor(runtime, name);
    const current = options.find(({ value }) => value === name)?.current ?? UNSET;
    const [chosen] = await choose({
      title: `${name}: ${TABLE[name]?.about}`,
      options: [...new Set([...(values ?? [current]), UNSET])].map((value) => ({ value, label: value })),
      current,
      freeText: !values,
    });
    if (chosen && chosen !== current) await save(invocation, name, chosen);
  } else await edit(invocation);
  return browse(invocation, name);
}

function parsed(runtime: Runtime, name: string, text: string): unknown {
  if (text === UNSET) return undefined;
  const { shape } = TABLE[name] as Setting;
  const values = valuesFor(runtime, name);
  if (values) oneOf([...values, UNSET], text, `value of ${name}`);
  if (isSwitch(name)) return text === 'true';
  if (shape === 'number' && !/^[1-9]\d*$/.test(text)) throw new UsageError(`${name} takes a whole number above 0.`);
  return shape === 'number' ? Number(text) : text;
}

async function save({ runtime, print }: Invocation, name: string, text: string): Promise<void> {
  const [path, keys, value] = [fileOf(runtime), name.split('.'), parsed(runtime, name, text)];
  await runtime.changeSettings(async () => {
    let before: unknown;
    await updateJsonFile(path, keys, (saved) => {
      before = saved;
      return value;
    });
    try {
      runtime.checkSettings();
    } catch (error) {
      // Left in the file, it would stop the next start.
      await updateJsonFile(path, keys, () => before);
      throw error;
    }
  });
  const file = shortPath(runtime.config, path);
  const [, inForce, origin = file] = settingRows(runtime.config).find(([key]) => key === name) ?? [];
  const done = value === undefined ? `Took ${name} out of ${file}.` : `Saved ${name} in ${file}.`;
  print(origin === file ? done : `${done} ${inForce} is in force, from ${origin}.`);
}
