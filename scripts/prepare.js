import { execSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

// `npm install -g <git URL>` prepares its temporary clone with `--global` still set. So npm installs no
// development dependencies there, and links the global package to the clone, which it then deletes.

const root = realpathSync(join(import.meta.dirname, '..'));

if (!existsSync(join(root, 'node_modules', 'esbuild'))) {
  execSync('npm ci --global=false --prefix . --include=dev --ignore-scripts', { cwd: root, stdio: 'inherit' });
}

await import('./build.js');

const { npm_config_global: isGlobal, npm_config_global_prefix: prefix } = process.env;
if (isGlobal && prefix && root.includes('git-clone')) {
  // npm installs no dependencies for what it takes to be a link, so ripgrep travels inside the package.
  for (const name of readdirSync(join(root, 'node_modules/@vscode')).filter((name) => name.startsWith('ripgrep')))
    cpSync(join(root, 'node_modules/@vscode', name), join(root, 'dist/node_modules/@vscode', name), {
      recursive: true,
    });
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'mini-agent');
  if (lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() && realpathSync(installed) === root) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}
