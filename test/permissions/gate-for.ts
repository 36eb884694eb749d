import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';
import { readPermissions } from '../../src/permissions/configured.ts';
import { createGate } from '../../src/permissions/gate.ts';
import { createSandbox } from '../support/sandbox.ts';

/** A gate over a scratch project. It only decides: nothing that it is asked about is run. */
export function gateFor({ files = {}, links = {}, permissions, git = false, cwd = '.', ...options } = {}) {
  const sandbox = createSandbox('http://127.0.0.1:1');
  onTestFinished(() => sandbox.remove());
  sandbox.write({ 'a.txt': 'one\ntwo\n', 'src/b.ts': 'b\n', '../outside/far.txt': 'far\n', ...files });
  if (permissions) sandbox.write({ '~/.claude/settings.json': { permissions } });
  for (const [name, target] of Object.entries(links)) symlinkSync(target, sandbox.path(name));
  if (git) sandbox.git('init', '-q');
  const env = { ...sandbox.env, MINI_AGENT_MANAGED_DIR: sandbox.path('../managed') };
  const config = loadConfig({ cwd: sandbox.path(cwd), env, audience: 'none', ...options });
  const outputDir = join(config.stateDir, 'output', 'now');
  const { gate, notices } = gateOver(config, outputDir, options.sandboxProblem);
  return { ...sandbox, config, outputDir, notices, gate, ...questionsFor(gate, sandbox.path, config.cwd) };
}

export function gateOver(config, outputDir = '/nowhere', problem) {
  const permissions = readPermissions(config, config.options);
  const host = {
    permissions: () => permissions,
    workspace: () => ({ outputDir, env: config.childEnv }),
    sandbox: { problem, probe: async () => problem },
    changeSettings: (change) => change(),
  };
  return { gate: createGate(host, config.options), notices: permissions.notices };
}

export function questionsFor(gate, path, cwd = path('.')) {
  const decide = (tool, effect, input = {}, hook) => gate.decide({ tool, input, effects: [effect], hook });
  // Not resolved, so that `..` after a link reaches the gate.
  const absolute = (name) => (/^[~/]/.test(name) ? path(name) : `${path('.')}/${name}`);
  const bash = (command) => decide('Bash', { kind: 'run', command, cwd }, { command });
  return {
    decide,
    bash,
    read: async (name) => (await decide('Read', { kind: 'read', path: absolute(name) })).behavior,
    change: async (name) => (await decide('Write', { kind: 'write', path: absolute(name) })).behavior,
    /** The commands whose decision is not `behavior`. */
    async otherThan(behavior, commands) {
      const wrong = [];
      for (const command of commands) {
        const decision = await bash(command);
        if (decision.behavior !== behavior) wrong.push(`${command} → ${decision.behavior}: ${decision.reason}`);
      }
      return wrong;
    },
  };
}
