import { basename, join } from 'node:path';
import { readIfOrdinary } from '../host/files.ts';
import { below } from './patterns.ts';

const SECRET_NAME = new RegExp(
  [
    /^\.env([._-].+|rc)?$|\.env$|^\.(dev\.vars|flaskenv)(\..+)?$/,
    /^id_(rsa|dsa|ecdsa|ed25519)[\w-]*$|\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx)$/,
    /^[._]netrc$|^\.(pgpass|my\.cnf|pypirc|git-credentials|htpasswd|vault-token|s3cfg|secrets)$/,
    /^\.?(credentials|secrets?)\.(json|ya?ml|toml|ini)$|^(client_secret|service[_-]?account).*\.json$/,
    /\.tfstate(\.backup)?$/,
  ]
    .map(({ source }) => source)
    .join('|'),
);
/** Templates, source code such as `.env.d.ts`, and the public half of a key. */
const NOT_SECRET =
  /(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)|\.([cm]?[jt]s|py|md)$|(^|[._-])(ca|cacert|certs?|certificate|chain|fullchain|bundle|pub|public)\.(pem|key)$/;

/** These are mostly plain settings, so their content decides. A `${VARIABLE}` is no secret. */
export const REGISTRY_SETTINGS = /(^|\/)\.(npmrc|yarnrc\.yml)$/;
const REGISTRY_LOGIN = /(_auth(Token)?|_password|npmAuth(Token|Ident))["']? *[=:] *["']?[^\s"'$]/i;

const STORES = `.ssh .gnupg .aws .azure .kube .docker/config.json .netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf
  .git-credentials .vault-token .password-store .gem/credentials .cargo/credentials .cargo/credentials.toml
  .m2/settings.xml .gradle/gradle.properties .terraform.d/credentials.tfrc.json .config/git/credentials .config/gh
  .config/glab-cli .config/gcloud .config/op .config/rclone .config/sops .local/share/keyrings Library/Keychains
  .cache/huggingface/token .claude.json .claude/.credentials.json .mini-agent/credentials.json
  .codex/auth.json .gemini/oauth_creds.json`.split(/\s+/);

/** Whether a file of this name usually holds secrets, wherever it lies. */
export function hasSecretName(path: string): boolean {
  const name = basename(path).toLowerCase();
  return SECRET_NAME.test(name) && !NOT_SECRET.test(name);
}

/** The same for a file at an absolute path, which may also show it by its content. */
export function holdsSecrets(path: string): boolean {
  if (!REGISTRY_SETTINGS.test(path)) return hasSecretName(path);
  return REGISTRY_LOGIN.test(readIfOrdinary(path) ?? '');
}

/** The files and folders where the user's programs keep credentials. They need not exist. */
export function credentialStores(home: string): string[] {
  return STORES.map((name) => join(home, name));
}

/** `path` is absolute and normal. */
export function inCredentialStore(home: string, path: string): boolean {
  const rest = below(home, path);
  // Most paths that are asked about lie in a project, and need no look at the list.
  return rest !== undefined && /^(\.|Library\/)/.test(rest) && STORES.some((name) => below(name, rest) !== undefined);
}
