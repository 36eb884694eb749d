import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { REPOSITORY } from './sandbox.ts';

/** Both forms that the runner reads: `name=value`, and `name<<END` up to the line `END`. */
function readOutputs(text) {
  const found = text.matchAll(/^([\w-]+)(?:=(.*)|<<(.+)\n([^]*?)\n\3)$/gm);
  return Object.fromEntries([...found].map(([, name, line, , lines]) => [name, line ?? lines]));
}

/** Runs the steps of action.yml as GitHub's runner does, which pastes an expression's value in as it is. */
export async function runAction(box, given, { env = {}, actionPath = REPOSITORY } = {}) {
  const action = load(readFileSync(join(actionPath, 'action.yml'), 'utf8'));
  const defaults = Object.entries(action.inputs).map(([name, input]) => [name, input.default]);
  const context = { inputs: { ...Object.fromEntries(defaults), ...given }, steps: {} };
  const valueOf = (path) => path.split('.').reduce((value, key) => value?.[key], context) ?? '';
  const fill = (text) => text.replace(/\$\{\{ (\S+) \}\}/g, (_, path) => valueOf(path));
  const fillAll = (table, pick) =>
    Object.fromEntries(Object.entries(table ?? {}).map(([name, value]) => [name, fill(pick?.(value) ?? value)]));
  const temp = join(box.root, 'runner');
  let [code, log] = [0, ''];
  for (const step of action.runs.steps) {
    const [, path, value] = /^(\S+) != '(.*)'$/.exec(step.if) ?? [];
    if (code !== 0 || (path && valueOf(path) === value)) continue;
    if (step.uses) throw new Error(`Only a real runner has ${step.uses}.`);
    const [script, output] = [join(temp, randomUUID()), join(temp, randomUUID())];
    box.write({ [script]: fill(step.run), [output]: '' });
    const ended = await box.run(['--noprofile', '--norc', '-eo', 'pipefail', script], {
      command: step.shell,
      cwd: fill(step['working-directory'] ?? '.'),
      env: { RUNNER_TEMP: temp, GITHUB_OUTPUT: output, GITHUB_ACTION_PATH: actionPath, ...env, ...fillAll(step.env) },
    });
    [code, log] = [ended.code, log + ended.stdout + ended.stderr];
    context.steps[step.id] = { outputs: readOutputs(box.read(output)) };
  }
  return { code, log, outputs: fillAll(action.outputs, ({ value }) => value) };
}
