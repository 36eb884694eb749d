import type { Options } from '../core/options.ts';
import type { Shape } from './json-file.ts';

/** What a variable holds. The `name` auto is none. `disables` is a yes that makes the setting false; so does a `budget` of 0. */
export type Spelling = 'text' | 'name' | 'count' | 'disables' | 'budget';

export interface Setting {
  shape: Shape;
  about: string;
  /**
   * What a project's value does. Without this it widens, and so needs trust. A list names the values that restrict.
   * An `allow list` restricts, but adding to somebody else's widens; nobody adds to an administrator's.
   */
  effect?: 'restricts' | 'neutral' | 'allow list' | readonly unknown[];
  /** It takes a profile's name for a model's. Such a value leads to another endpoint, and so widens. */
  namesModel?: true;
  /**
   * The strongest layer's value is taken whole; or `by name`, each of its entries is, so that no file can put its
   * address beside another's key. Otherwise objects merge by key, and lists add up.
   */
  whole?: true | 'by name';
  /** How a question about trust counts it. Stored trust covers this word too. */
  noun?: string;
  /** Under `--system-prompt` it still holds: `always`, or in a file that names an `endpoint`. */
  holds?: 'always' | 'endpoint';
  /** The option that stands for it. */
  option?: keyof Options;
  /** Claude Code's variables that stand for it, weakest first. */
  variables?: Record<string, Spelling>;
}

const STRINGS = ['string'] as const;
const SERVERS = [{ serverName: 'string', serverCommand: STRINGS, serverUrl: 'string' }] as const;
const VARIABLES = { '*': 'string or number or boolean' } as const;
const HOOK = { type: 'string', command: 'string', args: STRINGS, timeout: 'number' } as const;
const STATUS_LINE = { type: 'string', command: 'string', padding: 'number' } as const;
const LANGUAGE_SERVER = {
  command: 'string',
  args: STRINGS,
  extensionToLanguage: { '*': 'string' },
  env: { '*': 'string' },
  workspaceFolder: 'string',
  startupTimeout: 'number',
  restartOnCrash: 'boolean',
  maxRestarts: 'number',
} as const;

const PROFILE = {
  provider: 'string',
  baseUrl: 'string',
  model: 'string',
  apiKeyEnv: 'string',
  contextWindow: 'number',
  maxOutputTokens: 'number',
} as const;

const TEXT = { shape: 'string', effect: 'neutral' } as const;
const MODEL = { ...TEXT, namesModel: true } as const;
const CHOICE = { shape: 'boolean', effect: 'neutral' } as const;
const TOKENS = { shape: 'number', effect: 'neutral', holds: 'endpoint' } as const;
const RULES = { shape: STRINGS, effect: 'restricts', holds: 'always' } as const;
const ENTRIES = { ...RULES, shape: ['string or object'] } as const;
const GUARD = { shape: 'boolean', effect: [true], holds: 'always' } as const;
const ALLOW_LIST = { shape: STRINGS, effect: 'allow list', holds: 'always' } as const;
const BAN = { shape: 'string or boolean', effect: [true, 'disable'], holds: 'always' } as const;

/** Every setting. Its type, its checks, merging, trust, `--show-config`, the docs and the JSON Schema follow from it. */
export const SETTINGS = {
  model: {
    ...MODEL,
    holds: 'endpoint',
    option: 'model',
    variables: { ANTHROPIC_MODEL: 'text' },
    about: 'An alias or a model id',
  },
  profile: { shape: 'string', holds: 'always', option: 'profile', about: 'The profile to start on' },
  profiles: { shape: { '*': PROFILE }, whole: 'by name', holds: 'always', about: 'Endpoints and models by name' },
  fallbackModel: { ...MODEL, shape: 'string or array', whole: true, option: 'fallbackModel', about: 'Other models' },
  subagentModel: {
    ...MODEL,
    variables: { CLAUDE_CODE_SUBAGENT_MODEL: 'name' },
    about: 'For a subagent that names none',
  },
  availableModels: { ...ALLOW_LIST, about: 'The only models that may be chosen' },
  effortLevel: {
    ...TEXT,
    option: 'effort',
    variables: { CLAUDE_CODE_EFFORT_LEVEL: 'name' },
    about: 'How hard the model thinks',
  },
  alwaysThinkingEnabled: {
    ...CHOICE,
    variables: { MAX_THINKING_TOKENS: 'budget', CLAUDE_CODE_DISABLE_THINKING: 'disables' },
    about: 'False asks for no thinking',
  },
  contextWindow: {
    ...TOKENS,
    variables: { CLAUDE_CODE_MAX_CONTEXT_TOKENS: 'count' },
    about: "The model's window, in tokens",
  },
  maxOutputTokens: {
    ...TOKENS,
    variables: { CLAUDE_CODE_MAX_OUTPUT_TOKENS: 'count' },
    about: 'The longest reply, in tokens',
  },
  promptLayout: { ...TEXT, option: 'promptLayout', about: 'native or portable' },
  promptCaching: {
    ...CHOICE,
    variables: { DISABLE_PROMPT_CACHING: 'disables' },
    holds: 'endpoint',
    about: 'False sends no cache marks',
  },
  autoCompactEnabled: {
    ...CHOICE,
    variables: { DISABLE_AUTO_COMPACT: 'disables', DISABLE_COMPACT: 'disables' },
    about: 'False compacts only on /compact',
  },
  autoCompactWindow: {
    ...TOKENS,
    variables: { CLAUDE_CODE_AUTO_COMPACT_WINDOW: 'count' },
    about: 'Compacts as if the window were no larger',
  },
  autoCompactPercent: {
    ...TOKENS,
    variables: { CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: 'count' },
    about: 'Compacts once the window is this full, if not before',
  },
  autoPruneEnabled: { ...CHOICE, about: 'False keeps old tool results in the request' },
  autoMemoryEnabled: {
    shape: 'boolean',
    effect: [false],
    variables: { CLAUDE_CODE_DISABLE_AUTO_MEMORY: 'disables' },
    about: 'False turns memory off',
  },
  claudeMdExcludes: { shape: STRINGS, about: 'Globs of instruction files to leave out' },
  language: { ...TEXT, about: 'The language to answer in' },
  outputStyle: { ...TEXT, about: 'The output style' },
  agent: { ...TEXT, option: 'agent', about: 'The agent type to run as' },
  preferredNotifChannel: { ...TEXT, about: 'How the REPL calls for attention' },
  editorMode: { ...TEXT, about: '`vim` gives the input box normal and insert modes' },
  prefersReducedMotion: { ...CHOICE, about: 'Stops the spinner' },
  statusLine: { shape: STATUS_LINE, whole: true, noun: 'status line', about: 'A command that prints the footer' },
  env: { shape: VARIABLES, noun: 'variable', about: 'Variables for the agent and its children' },
  apiKeyHelper: { shape: 'string', noun: 'key helper', holds: 'always', about: 'A command that prints the key' },
  passCredentialToChildren: { shape: 'boolean', about: "Leaves the credential in children's environment" },
  'permissions.allow': { shape: STRINGS, noun: 'allow rule', option: 'allowedTools', about: 'Calls that run unasked' },
  'permissions.ask': { ...RULES, about: 'Calls that always ask' },
  'permissions.deny': { ...RULES, option: 'disallowedTools', about: 'Calls that never run' },
  'permissions.defaultMode': {
    shape: 'string',
    effect: ['plan'],
    noun: 'permission mode',
    option: 'permissionMode',
    about: 'The mode until you choose one',
  },
  'permissions.additionalDirectories': {
    shape: STRINGS,
    noun: 'extra folder',
    option: 'addDir',
    about: 'More working folders',
  },
  'permissions.disableBypassPermissionsMode': { ...BAN, about: 'Rules out bypassPermissions' },
  'permissions.disableAutoMode': { ...BAN, about: 'Rules out auto' },
  'permissions.blockReadsOutsideWorkingDirectories': { ...GUARD, about: 'Denies those reads' },
  'permissions.blockWritesOutsideWorkingDirectories': { ...GUARD, about: 'Denies those writes' },
  'permissions.denyInsteadOfPrompting': { ...GUARD, about: 'Denies whatever would ask' },
  allowManagedPermissionRulesOnly: { ...GUARD, about: 'Only managed allow rules count' },
  'sandbox.enabled': { ...GUARD, about: 'Commands run in the sandbox in every mode, not only in auto' },
  'sandbox.failIfUnavailable': { ...GUARD, about: 'Without a sandbox, commands are denied and do not ask' },
  'sandbox.autoAllowBashIfSandboxed': { ...GUARD, effect: [false], about: 'With sandbox.enabled, commands do not ask' },
  'sandbox.allowUnsandboxedCommands': { ...GUARD, effect: [false], about: 'False ignores dangerouslyDisableSandbox' },
  'sandbox.excludedCommands': { shape: STRINGS, about: 'Commands that run outside, under the usual rules' },
  'sandbox.allowManagedExcludedCommandsOnly': { ...GUARD, about: 'Only the managed ones count' },
  'sandbox.ignoreViolations': { shape: { '*': STRINGS }, about: 'By command, paths whose blocks get no note' },
  'sandbox.allowNestedUserNamespaces': { shape: 'boolean', about: "For a browser's own sandbox. It weakens ours" },
  'sandbox.runtimePath': { shape: 'string', about: "For macOS: sandbox-runtime's `srt` command. Untried there" },
  'sandbox.bwrapPath': { shape: 'string', about: "A bubblewrap outside the system's folders" },
  'sandbox.filesystem.allow': { shape: ['string or object'], about: 'As allowWrite, also by `path`' },
  'sandbox.filesystem.deny': { ...ENTRIES, about: 'Closed paths; with `access: "write"`, read-only ones' },
  'sandbox.filesystem.ask': { ...ENTRIES, about: 'The same for programs, while the file tools ask' },
  'sandbox.filesystem.allowWrite': { shape: STRINGS, about: 'More paths that commands may change' },
  'sandbox.filesystem.denyWrite': { ...RULES, about: 'Paths that they may not change' },
  'sandbox.filesystem.denyRead': { ...RULES, about: 'Paths that they may not read' },
  'sandbox.filesystem.allowRead': { shape: STRINGS, about: 'Exceptions to that, and to the hidden stores' },
  'sandbox.filesystem.allowManagedReadPathsOnly': { ...GUARD, about: 'Only the managed allowRead counts' },
  'sandbox.filesystem.disabled': { shape: 'boolean', effect: [false], about: 'Outside auto, allowWrite for `/`' },
  'sandbox.network.allowedDomains': { shape: STRINGS, noun: 'host', about: 'Hosts, `*.host` or `localhost:port`' },
  'sandbox.network.allow': { shape: ['string or object'], about: 'The same. A host allowed in part asks' },
  'sandbox.network.allowLocalPorts': { shape: ['number'], about: 'As `localhost:port`' },
  'sandbox.network.deniedDomains': { ...RULES, about: 'Hosts that are never reached' },
  'sandbox.network.deny': { ...ENTRIES, about: 'The same, also by `domain`. An entry covers its whole host' },
  'sandbox.network.ask': { ...ENTRIES, about: 'Hosts that ask although they are allowed' },
  'sandbox.network.strictAllowlist': { ...GUARD, about: 'Refuses other hosts, and does not ask' },
  'sandbox.network.allowManagedDomainsOnly': { ...GUARD, about: 'Only the managed allowedDomains count' },
  'sandbox.network.allowAllUnixSockets': { shape: 'boolean', about: "Leaves the machine's sockets in sight" },
  'sandbox.network.allowUnixSockets': { shape: STRINGS, about: 'For macOS' },
  'sandbox.network.allowMachLookup': { shape: STRINGS, about: 'For macOS' },
  'sandbox.network.allowLocalBinding': { shape: 'boolean', effect: [false], about: 'For macOS' },
  'sandbox.network.httpProxyPort': { shape: 'number', about: 'Your own proxy on localhost, behind ours' },
  'sandbox.network.socksProxyPort': { shape: 'number', about: 'The same for a SOCKS proxy' },
  'sandbox.credentials.preset': { shape: 'string', effect: ['standard'], about: '`none` hides only what is listed' },
  'sandbox.credentials.files': { ...RULES, shape: [{ path: 'string' }], about: 'More files to hide, by `path`' },
  'sandbox.credentials.envVars': { ...RULES, shape: [{ name: 'string' }], about: 'More variables to hide, by `name`' },
  'sandbox.credentials.allowEnvVars': { shape: STRINGS, about: 'Credential-like variables that commands keep' },
  hooks: { shape: { '*': [{ matcher: 'string', hooks: [HOOK] }] }, noun: 'hook', about: 'Commands to run at events' },
  disableAllHooks: { shape: 'boolean', holds: 'always', about: 'Turns hooks off, apart from managed ones' },
  allowedHttpHookUrls: { ...ALLOW_LIST, about: 'The only URLs that http hooks may reach' },
  allowManagedHooksOnly: { ...GUARD, about: 'Only managed hooks run' },
  disabledMcpjsonServers: { shape: STRINGS, effect: 'restricts', about: 'Names in .mcp.json that stay off' },
  allowedMcpServers: { ...ALLOW_LIST, shape: SERVERS, about: 'The only MCP servers that may start' },
  deniedMcpServers: { ...RULES, shape: SERVERS, about: 'MCP servers that never start' },
  allowManagedMcpServersOnly: { ...GUARD, about: 'Only servers that managed settings define or allow start' },
  lspServers: {
    shape: { '*': LANGUAGE_SERVER },
    whole: 'by name',
    noun: 'language server list',
    about: 'Language servers, by name. Those of all layers count',
  },
  disableSkillShellExecution: { ...GUARD, about: "Skills' shell lines do not run" },
  enabledPlugins: { shape: { '*': 'boolean or array' }, noun: 'plugin', about: 'By NAME@MARKETPLACE: on or off' },
  pluginConfigs: { shape: { '*': { options: 'object' } }, noun: 'plugin option', about: 'By plugin: its `options`' },
  extraKnownMarketplaces: {
    shape: { '*': { source: 'object' } },
    noun: 'marketplace setting',
    about: 'By name: a `source` that `plugin install` may use',
  },
  strictKnownMarketplaces: { shape: ['object'], effect: 'allow list', about: 'The only sources to install from' },
  blockedMarketplaces: { shape: ['object'], effect: 'restricts', about: 'Sources never to install from' },
  skillOverrides: {
    shape: { '*': 'string' },
    effect: ['off'],
    about: 'By skill: off, name-only or user-invocable-only',
  },
} as const satisfies Record<string, Setting>;
