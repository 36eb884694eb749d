import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import type { Confinement, Launch } from '../../core/sandbox.ts';
import { childrenOf, stampOf } from '../files.ts';
import { withGitSettings } from '../git.ts';
import { makePrivateFolder } from '../private-files.ts';

type Environment = Launch['env'];

/** Most programs follow XDG_CACHE_HOME. These do not, or the user may have pointed them elsewhere. */
const CACHE_VARIABLES = `npm_config_cache YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER
  BUN_INSTALL_CACHE_DIR DENO_DIR PIP_CACHE_DIR UV_CACHE_DIR GOPATH GOMODCACHE GOCACHE GRADLE_USER_HOME NUGET_PACKAGES
  CCACHE_DIR`.split(/\s+/);
/** Too large to download again for each project, so the user's are read. */
const SHARED_DOWNLOADS = ['ms-playwright', 'puppeteer', 'Cypress', 'huggingface'];
/** Packs are read-only, so a fetch must keep its objects loose. */
const GIT_SETTINGS = { 'transfer.unpackLimit': '1000000', 'gc.auto': '0', 'maintenance.auto': 'false' };

/** The stand-in for a denied file has an inode of its own. */
const BY_SIZE_AND_TIME = { 'core.checkStat': 'minimal', 'core.trustctime': 'false' };

export function cacheIn(folder: string): string {
  return join(folder, 'cache');
}

/** Makes the project's own package caches under `folder`. A shared one would let a command plant code for later. */
export function openCaches(folder: string, home: string, env: Environment): { folders: string[]; env: Environment } {
  const [cache, cargo, pnpm] = [cacheIn(folder), join(folder, 'cargo'), join(folder, 'pnpm')];
  makePrivateFolder(pnpm);
  const share = (from: string, to: string, names: string[]): void => {
    makePrivateFolder(to);
    for (const name of names.filter((one) => existsSync(join(from, one))))
      attempt(() => symlinkSync(join(from, name), join(to, name)));
  };
  share(env.XDG_CACHE_HOME || join(home, '.cache'), cache, SHARED_DOWNLOADS);
  share(env.CARGO_HOME || join(home, '.cargo'), cargo, ['config.toml', 'config']);
  const variables = Object.fromEntries(CACHE_VARIABLES.map((name) => [name, join(cache, name.toLowerCase())]));
  return {
    folders: [cache, cargo, pnpm],
    env: {
      ...variables,
      NPM_CONFIG_CACHE: undefined,
      XDG_CACHE_HOME: cache,
      CARGO_HOME: cargo,
      pnpm_config_store_dir: pnpm,
      UV_LINK_MODE: 'copy',
    },
  };
}

/** Returns a function that lists what `go install` and `cargo install` have put in the caches under `folder` since. */
export function watchPrograms(folder: string): () => string[] {
  const list = (): string[] => [join(cacheIn(folder), 'gopath/bin'), join(folder, 'cargo/bin')].flatMap(childrenOf);
  const before = new Map(list().map((path) => [path, stampOf(path)]));
  return () => list().filter((path) => before.get(path) !== stampOf(path));
}

export function confinedEnvironment(env: Environment, confinement: Confinement, proxyPort?: number): Environment {
  const kept = Object.entries(env).filter(
    ([name, value = '']) =>
      !confinement.hidesVariable(name, value) && !/_proxy$|^(SSH_AUTH_SOCK|DOCKER_HOST)$/i.test(name),
  );
  const proxy = `http://127.0.0.1:${proxyPort}`;
  const proxies = Object.entries({ http_proxy: proxy, https_proxy: proxy, no_proxy: 'localhost,127.0.0.1,::1' });
  return {
    ...Object.fromEntries(kept),
    ...(proxyPort && Object.fromEntries(proxies.flatMap((entry) => [entry, [entry[0].toUpperCase(), entry[1]]]))),
    ...withGitSettings(env, { ...GIT_SETTINGS, ...(confinement.tracked?.size ? BY_SIZE_AND_TIME : {}) }),
    NODE_USE_ENV_PROXY: '1',
    // It would ask for the registry during a command that needs none.
    npm_config_update_notifier: 'false',
    TMPDIR: '/tmp',
  };
}
