import assert from 'node:assert/strict';
import { times } from './stage.ts';

const COUNT = 50;
const STORE = '~/.claude/plugins';

const definition = (name) =>
  `---\nname: ${name}\ndescription: ${`Use it when the task is about ${name}. `.repeat(5)}\n---\n${'Follow this step with care.\n'.repeat(150)}`;

/** Three skills, two commands and two agents each, and a hook in every tenth, laid out as Claude Code installs them. */
function installedPlugins(stage) {
  const shop = `${STORE}/marketplaces/shop`;
  const names = times(COUNT, (index) => `kit${index}`);
  const folderOf = (name) => `${STORE}/cache/shop/${name}/1.0.0`;
  const byId = (value) => Object.fromEntries(names.map((name) => [`${name}@shop`, value(name)]));
  const guard = { hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'true' }] }] } };
  const parts = names.flatMap((name, index) =>
    [
      ['.claude-plugin/plugin.json', { name, version: '1.0.0' }],
      ...times(3, (n) => [`skills/skill${n}/SKILL.md`, definition(`skill${n}`)]),
      ...times(2, (n) => [`commands/command${n}.md`, definition(`command${n}`)]),
      ...times(2, (n) => [`agents/agent${n}.md`, definition(`agent${n}`)]),
      ...(index % 10 === 0 ? [['hooks/hooks.json', guard]] : []),
    ].map(([path, content]) => [`${folderOf(name)}/${path}`, content]),
  );
  const installation = (name) => ({
    scope: 'user',
    version: '1.0.0',
    installPath: stage.path(folderOf(name)),
    entryDeclarations: { strict: true, relativeSource: `./${name}` },
  });
  const source = { source: 'github', repo: 'example/shop' };
  return {
    ...Object.fromEntries(parts),
    [`${shop}/.claude-plugin/marketplace.json`]: {
      name: 'shop',
      owner: { name: 'shop' },
      plugins: names.map((name) => ({ name, source: `./${name}` })),
    },
    [`${STORE}/known_marketplaces.json`]: {
      shop: { source, installLocation: stage.path(shop), lastUpdated: new Date() },
    },
    [`${STORE}/installed_plugins.json`]: { version: 2, plugins: byId((name) => [installation(name)]) },
    '~/.claude/settings.json': { enabledPlugins: byId(() => true) },
  };
}

export const PLUGINS_WORKLOAD = {
  name: `${COUNT} plugins`,
  runs: 9,
  files: 200,
  rival: 'Claude Code',
  goals: { 'whole process, ms': 1, 'peak memory, MB': 1 },
  async run(stage) {
    if (stage.agent.name === 'pi') return [];
    if (!stage.exists(STORE)) stage.write(installedPlugins(stage));
    const { wallMs, peakMb } = await stage.print([]);
    for (const name of [`kit${COUNT - 1}:skill2`, `kit${COUNT - 1}:agent1`])
      assert.ok(stage.requests[0].body.includes(name), `${stage.agent.name} never named ${name}`);
    return [wallMs, peakMb];
  },
};
