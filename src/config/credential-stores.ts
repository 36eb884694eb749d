import { resolve } from 'node:path';
import { isInside } from '../host/files.ts';

const IN_HOME = `.ssh .gnupg .aws .azure .oci .kube .docker/config.json .netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf
  .git-credentials .vault-token .password-store .gem/credentials .cargo/credentials .cargo/credentials.toml .boto .s3cfg
  .m2/settings.xml .gradle/gradle.properties .nuget/NuGet/NuGet.Config .composer/auth.json .hex/hex.config .terraformrc
  .terraform.d/credentials.tfrc.json .pulumi/credentials.json .databrickscfg .fly/config.yml .kaggle .sentryclirc
  .subversion/auth .cache/huggingface/token .cache/huggingface/stored_tokens .bash_history .zsh_history .psql_history
  .mysql_history .mozilla .thunderbird snap/firefox/common/.mozilla Library/Keychains Library/Cookies .claude.json
  .claude/.credentials.json .mini-agent/credentials.json .codex/auth.json .gemini/oauth_creds.json .pi/agent/auth.json`;
const IN_CONFIG = `git/credentials gh hub glab-cli github-copilot gcloud doctl hcloud op rclone sops stripe netlify .wrangler
  configstore/firebase-tools.json containers/auth.json helm/registry composer/auth.json pypoetry/auth.toml pnpm/rc
  google-chrome chromium BraveSoftware microsoft-edge mozilla`;
const IN_DATA = 'keyrings kwalletd com.vercel.cli/auth.json opencode/auth.json uv/credentials fish/fish_history';
/** Each names a store, or with a slash the folder of one. */
const MOVED = `AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS
  CLOUDSDK_CONFIG AZURE_CONFIG_DIR KUBECONFIG GNUPGHOME GH_CONFIG_DIR PASSWORD_STORE_DIR NETRC PGPASSFILE REGISTRY_AUTH_FILE
  HISTFILE DOCKER_CONFIG/config.json CARGO_HOME/credentials.toml GRADLE_USER_HOME/gradle.properties HF_HOME/token
  CODEX_HOME/auth.json CLAUDE_CONFIG_DIR/.credentials.json XDG_RUNTIME_DIR/containers/auth.json`;

/** The files and folders where the user's programs keep credentials. They need not exist. */
export function findCredentialStores(homes: string[], cwd: string, env: Record<string, string | undefined>): string[] {
  const under = (folders: (string | undefined)[], names: string): string[] =>
    folders.flatMap((folder) => (folder ? names.split(/\s+/).map((name) => resolve(cwd, folder, name)) : []));
  const moved = MOVED.split(/\s+/).flatMap((entry) => {
    const [variable = '', ...rest] = entry.split('/');
    return under(env[variable]?.split(':') ?? [], rest.join('/'));
  });
  const stores = [
    ...under([...new Set(homes)], IN_HOME),
    ...under([...new Set(homes.map((home) => `${home}/.config`)), env.XDG_CONFIG_HOME], IN_CONFIG),
    ...under([...new Set(homes.map((home) => `${home}/.local/share`)), env.XDG_DATA_HOME], IN_DATA),
    // `/dev/null` turns a store off, and a variable may name a folder that holds much else.
    ...moved.filter((path) => path !== '/dev/null' && ![cwd, ...homes].some((folder) => isInside(path, folder))),
  ];
  return [...new Set(stores)];
}
