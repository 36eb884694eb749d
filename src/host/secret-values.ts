import { basename, dirname, join } from 'node:path';
import querystring from 'node:querystring';
import { entriesOf, readIfOrdinary, realPath, statOf } from './files.ts';

/** A text to look for, and what takes its place. A setting, such as `PORT=3000`, is no secret in other files. */
export type Replacement = [secret: string, shown: string, isSetting?: boolean];

export const MASK = '[masked]';
export const MAX_MASKED_BYTES = 64 * 1024;
const ASSIGNMENT =
  /^[ \t#]*(?:export[ \t]+)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"(.*)"|'(.*)'|(.*?)(?: +#.*)?),?[ \t]*$/;
/** The same, where a quoted value may have several lines. */
const ENTRY = /^([ \t]*(?:export[ \t]+)?[\w.-]+[ \t]*=[ \t]*)("(?:\\[^]|[^"\\])*"?|'[^']*'?|`[^`]*`?)?.*|^.+/gm;
const SECRET_NAME = /key|token|secret|pass|pwd|_pw$|credential|auth(?!or(?!iz))|salt|dsn|private|mnemonic/i;
/** For a value of plain words, which `KEYCLOAK_REALM`, `AUTH_STRATEGY` and `MAX_TOKENS` have too. */
const SURELY_SECRET_NAME =
  /(key|token|secret|(?<!by)pass(word|wd|phrase)?|pwd|credentials?|salt|mnemonic)(?![a-z])|(auth(orization)?|_pw)$/i;
/** These tell of a secret and hold none, but for the parts of an address that are looked at by themselves. */
const ABOUT_SECRET =
  /_(ur[li]|host|domain|path|file|dir|provider|type|mode|method|(user)?name|user|ttl|expir\w+|timeout|length|algorithm|issuer|audience|region|enabled|prefix|header|table|field|param|storage_key)$/i;
/** What examples give as a password. The project's other files are full of these words. */
const STAND_IN =
  /^(postgres(ql)?|mariadb|mongodb|rabbitmq|elastic(search)?|1234(5|56|567|5678|56789)?|keycloak|(my)?(super)?(secret)?[-_]?(password|secret)(123)?|(admin|test)123|keyboard cat|example|default|development|localhost|testing|docker|minioadmin|change[-_]?(me|this|it)|your[-_][a-z_-]+|true|false)$/i;
/** Anybody may read these, so what they hold is no secret. */
const PUBLIC_NEIGHBOURS = ['.env.example', '.env.sample', '.env.template', 'docker-compose.yml', 'compose.yaml'];
/** A name that code uses for a secret, such as `accessToken` or `x-api-key`. */
const NAME_OF_SECRET = /^(x-)?(access|refresh|auth|id|api|session|csrf|jwt|secret)[-_]?(token|key)$/i;
/** With the names of its folder and of those in it, these tell what a project calls itself and what it is built on. */
const MANIFESTS = ['package.json', 'composer.json', 'pyproject.toml', 'Cargo.toml', 'go.mod', 'Gemfile'];
/** By itself, a short or ordinary value such as `true` or `development` would be masked all over the output. */
const LONG_AND_MIXED = /^(?=.*\d)(?=.*[a-z])[\w+/=-]{20,}$/i;
/** A part of a name, a model's id, a date or an address. */
const WORD = /^([a-z]{1,14}\d{0,2}|\d{1,8}|[a-z\d]{0,5})$/i;
const MIN_SECRET_LENGTH = 6;
/** As in a URL, or in `user:password@tcp(host)/name`. The password may hold an `@` or a `/`. */
const LOGIN = /(?:^|:\/\/)([^\s/:@]*)(?::(?!\/\/)(\S*))?@/g;
/** In a query, a connection string or JSON. */
const PARAMETER = /(?<![\w.-])([\w.-]+)\\?["']? *[=:] *(?=\\?"([^"]*?)\\?"|'([^']*)'|\{([^{}"]*)\}|([^\s&;,"']+))/g;
/** Narrower than for a variable, since `authSource=admin` or `sslkey=client.key` holds no secret. */
const SECRET_PARAMETER =
  /pass(word|wd|phrase)?$|pwd$|secret|token$|(?<!ssl)key$|^(sig|signature|_?auth|credentials?)$/i;
/** In a key that is written on one line, the line breaks are spelled out. */
const LINE_BREAK = /\n|(?:\\+r)?\\+n/;

/** These also hold ordinary lines, such as `kind: Secret`, that other files have too. In the rest, each line is secret. */
const HOLDS_SETTINGS = /\.(json|ya?ml|toml|ini|cnf|tfstate(\.backup)?|pypirc|s3cfg|npmrc)$/i;

export const isTooLargeToMask = (path: string): boolean => (statOf(realPath(path))?.size ?? 0) > MAX_MASKED_BYTES;

const isWords = (value: string): boolean => value.split(/[\s_.,:/@=?&*-]/).every((part) => WORD.test(part));
const looksRandom = (value: string): boolean => LONG_AND_MIXED.test(value) && !isWords(value);

function namesSecret(name: string, value: string): boolean {
  return (isWords(value) ? SURELY_SECRET_NAME : SECRET_NAME).test(name) && !ABOUT_SECRET.test(name);
}

/** The secrets within a value, each as it is written and as a program would decode or encode it. */
function secretPartsOf(value: string): string[] {
  const logins = [...value.matchAll(LOGIN)].flatMap(([, user = '', password = '']) => [
    looksRandom(user) ? user : '',
    // In `shop://shop:shop@db` it is a word that the output is full of.
    password === user || value.startsWith(`${password}:`) ? '' : password,
  ]);
  const parameters = [...value.matchAll(PARAMETER)].flatMap(([, name = '', ...forms]) =>
    SECRET_PARAMETER.test(name) ? (forms.find(Boolean) ?? []) : [],
  );
  const token = /^(?:Bearer|Basic|Token) (\S+)$/i.exec(value)?.[1] ?? '';
  // As in the address of a webhook.
  const steps = /^https?:/.test(value) ? value.split(/[/?#]/).filter(looksRandom) : [];
  return [...logins, ...parameters, ...steps, token].filter(Boolean).flatMap((part) => {
    const decoded = querystring.unescape(part);
    const { password } = Object.assign(new URL('x://host'), { password: part });
    return [part, decoded, decoded.replaceAll('+', ' '), querystring.escape(decoded), password];
  });
}

/** The texts that are secret wherever they show. */
function secretsOf(name: string, value: string): string[] {
  const isSecret = namesSecret(name, value) || looksRandom(value) || value.includes('PRIVATE KEY-----');
  return [...(isSecret ? [value] : []), ...secretPartsOf(value)]
    .flatMap((secret) => [...secret.split('\n'), ...secret.split(LINE_BREAK)].map((line) => line.trim()))
    .filter((line) => line.length >= MIN_SECRET_LENGTH && !/^-----[A-Z ]+-----$/.test(line))
    .filter((line) => !STAND_IN.test(line) && !NAME_OF_SECRET.test(line));
}

/** For a line that assigns nothing, as in `.netrc` or a key. In `.envrc` that is a command. */
function secretsOfLine(line: string, path: string): string[] {
  const isOrdinary = HOLDS_SETTINGS.test(path) || basename(path).includes('env') || /^\s*#|\0/.test(line);
  const password = /\bpassword +(\S+)/.exec(line)?.[1] ?? '';
  return isOrdinary ? secretsOf('', line) : [line, password].flatMap((secret) => secretsOf('secret', secret));
}

/** A shell and each library end a value at another place, where a quote or a comment follows. */
function readingsOf(line: string, value: string): string[] {
  const quoted = /^[^=:]*[=:][ \t]*(["'`])((?:\\.|(?!\1).)*)\1/.exec(line)?.[2];
  return [value, ...(quoted ? [quoted, quoted.replace(/\\(\W)/g, '$1')] : value.split(/\t|[#;]/, 1))];
}

/** A script often prints the start or the end of a key, to show that it is set. */
function withHalves(secret: string): string[] {
  const middle = Math.ceil(secret.length / 2);
  const halves = looksRandom(secret) ? [secret.slice(0, middle), secret.slice(-middle)] : [];
  return [secret, ...halves.filter((half) => !isWords(half) && !/(.)\1{3}/.test(half))];
}

const masked = (secret: string): Replacement => [secret, MASK];

/** Between its marks, even a short password is safe to mask. */
function loginIn(value: string): Replacement[] {
  const [, user, password] = /:\/\/([^/:@]*):([^/@]+)@/.exec(value) ?? [];
  return password && password !== user && !STAND_IN.test(password) ? [[`:${password}@`, `:${MASK}@`]] : [];
}

/** `known` is what anybody may read. A value there that looks real has been copied by mistake. */
function replacementsInLine(line: string, path: string, known: string): Replacement[] {
  const [, name = '', ...forms] = ASSIGNMENT.exec(line) ?? [];
  const value = forms.find(Boolean) ?? '';
  if (looksRandom(line) && value.length < 2) return [masked(line)];
  if (!name) return secretsOfLine(line, path).map(masked);
  // The padding of a key's last line is no value.
  if (/^=*$/.test(value)) return [];
  const isSetting = STAND_IN.test(value) || (isWords(value) && !namesSecret(name, value));
  const isKnown = (text: string, secret = text): boolean => isWords(secret) && known.includes(text);
  const at = line.indexOf(value, line.search(/[=:]/));
  const assignment = line.slice(0, at + value.length);
  // What follows a value may be more of it, or a comment with an older one.
  const starts = HOLDS_SETTINGS.test(path) ? [] : [assignment, ...(line.includes('#', at) ? [line.trimEnd()] : [])];
  return [
    ...starts
      .filter((start) => !isKnown(start, value))
      .map((start): Replacement => [start, line.slice(0, at) + MASK, isSetting]),
    ...readingsOf(line, value)
      .flatMap((reading) => secretsOf(name, reading))
      .filter((secret) => !isKnown(secret))
      .flatMap(withHalves)
      .map(masked),
    ...loginIn(value),
  ];
}

/** For a text that the secret file at `path` has, or once had. */
export function replacementsIn(text: string, path: string): Replacement[] {
  const folder = dirname(path);
  const beside = (names: string[]): string[] =>
    names.flatMap((name) => readIfOrdinary(join(folder, name), MAX_MASKED_BYTES) ?? []);
  const known = beside(PUBLIC_NEIGHBOURS).join('\n');
  const settings = text.match(/(?<=(_DB|_DATABASE|_NAME|_USER|USERNAME)=).*/g) ?? [];
  const names = [basename(folder), ...entriesOf(folder).map(({ name }) => name)];
  const ownWords = [...names, ...settings, ...beside(MANIFESTS)].join(' ').toLowerCase();
  // As a password, such a word is masked in its assignment, and not all over the source.
  const isOwnWord = ([secret]: Replacement): boolean =>
    /^[a-z_-]+$/i.test(secret) && ownWords.includes(secret.toLowerCase());
  const ofSeveralLines = [...text.matchAll(ENTRY)].flatMap(([, name = '', quoted = '']) =>
    // Its later lines have no name before them to be known by.
    quoted.includes('\n') ? secretsOf(HOLDS_SETTINGS.test(path) ? name : 'secret', quoted.slice(1, -1)) : [],
  );
  const keys = (text.match(/(?<=PRIVATE KEY-----\n)[^-]+/g) ?? []).flatMap((key) => secretsOf('key', key));
  const inComments = (text.match(/(?<!\S)#.*/g) ?? [])
    .flatMap((comment) => comment.split(/[\s"',;()]+/))
    .filter(looksRandom);
  return [
    ...[...ofSeveralLines, ...keys, ...inComments].map(masked),
    ...text
      .split('\n')
      .flatMap((line) => replacementsInLine(line, path, known))
      .filter((one) => !isOwnWord(one)),
  ];
}

/** A `.env` text with its lines in place. Of what is neither a name nor a comment's short words, nothing is left. */
export function withoutValues(text: string): string {
  return text.replace(ENTRY, (entry, start: string | undefined) => {
    if (start === undefined)
      return /^\s*(#|$)/.test(entry) ? entry.replace(/(?<=[=:]\s*)\S.*|[^\s=:]{20,}/g, MASK) : MASK;
    const value = entry.slice(start.length);
    // The last line of an unquoted key looks like a name.
    if (/^=*$/.test(value) && /[a-z]/.test(start.replace('export', ''))) return MASK;
    return start + value.replace(/.+/g, MASK);
  });
}
