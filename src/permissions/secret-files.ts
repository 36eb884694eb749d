import { basename } from 'node:path';
import type { Places } from '../config/places.ts';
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
/** Where Docker Compose set-ups keep them. */
const IN_SECRET_FOLDER = /\/(\.envs\/([^/]+\/)?\.(?!git)\w+|\.?secrets\/(?!readme)[\w-]+\.txt)$/i;
/** Templates, source code such as `.env.d.ts`, and the public half of a key. */
const NOT_SECRET =
  /(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)|\.([cm]?[jt]s|py|md)$|(^|[._-])(ca|cacert|certs?|certificate|chain|fullchain|bundle|pub|public)\.(pem|key)$/;

/** These are mostly plain settings, so their content decides. A `${VARIABLE}` is no secret. */
const REGISTRY_SETTINGS = /(^|\/)\.(npmrc|yarnrc\.yml)$/;
const REGISTRY_LOGIN = /(_auth(Token)?|_password|npmAuth(Token|Ident))["']? *[=:] *["']?[^\s"'$]/i;

/** Whether a file of this name usually holds secrets, wherever it lies. */
export function hasSecretName(path: string): boolean {
  const name = basename(path).toLowerCase();
  return (SECRET_NAME.test(name) || IN_SECRET_FOLDER.test(path)) && !NOT_SECRET.test(name);
}

/** By its name alone. */
export function mayHoldSecrets(name: string): boolean {
  return REGISTRY_SETTINGS.test(name) || hasSecretName(name);
}

/** For a file at an absolute path, whose content may decide. */
export function holdsSecrets(path: string): boolean {
  if (!REGISTRY_SETTINGS.test(path)) return hasSecretName(path);
  return REGISTRY_LOGIN.test(readIfOrdinary(path) ?? '');
}

/** `path` is absolute and normal. */
export function inCredentialStore({ credentialStores }: Pick<Places, 'credentialStores'>, path: string): boolean {
  return credentialStores.some((store) => path.startsWith(store) && below(store, path) !== undefined);
}
