import { updateJsonFile } from '../../config/json-file.ts';
import { findStyle } from '../../config/output-styles.ts';
import { ownSettingsFile, shortPath } from '../../config/places.ts';
import { UsageError } from '../../core/errors.ts';
import type { Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import { table } from '../table.ts';
import type { Offered } from './complete.ts';

export function styleNames({ config }: Runtime): Offered {
  return config.catalog.outputStyles().map(({ name, description }) => ({ value: name, description }));
}

export async function chooseOutputStyle({ runtime, args, inRepl, choose, print }: Invocation): Promise<void> {
  const { config } = runtime;
  const styles = config.catalog.outputStyles();
  const options = styles.map(({ name, description }) => ({ value: name, label: name, description }));
  const title = `Output style (now ${config.outputStyle.name})`;
  if (!args && !inRepl) {
    const rows = styles.map(({ name, description, origin }) => [name, description, shortPath(config, origin)]);
    return print(table(title, rows));
  }
  const wanted = args || (await choose({ title, options, current: config.outputStyle.name }))[0];
  if (!wanted) return;
  const style = findStyle(styles, wanted);
  if (!style) {
    throw new UsageError(
      `There is no output style "${wanted}". Use one of: ${styles.map(({ name }) => name).join(', ')}.`,
    );
  }
  const path = ownSettingsFile(config, 'project');
  await runtime.changeSettings(() => updateJsonFile(path, ['outputStyle'], () => style.name));
  const inForce = runtime.config.outputStyle;
  const cause = inForce.forced ? 'its plugin forces it' : 'a flag or the managed settings decide';
  print(
    inForce.name === style.name
      ? `The output style in this project is now ${style.name}.`
      : `Saved ${style.name} for this project, but ${inForce.name} stays in force: ${cause}.`,
  );
}
