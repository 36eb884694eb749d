// What Claude Code has and mini-agent lacks, with the way to do it here. A key lists the names that share the advice.

type Advice = Record<string, string>;

const NO_SERVICE = 'mini-agent has no account or service behind it.';
const IN_TMUX = 'Run mini-agent in tmux, or leave and go on with `mini-agent -c`.';
const IN_EDITOR = 'An editor that speaks the Agent Client Protocol can run `mini-agent acp`.';

const FLAGS: Advice = {
  '--append-subagent-system-prompt': 'Define the agent type with --agents.',
  '--autocompact': 'Use the settings autoCompactWindow and autoCompactEnabled.',
  '--ax-screen-reader': 'The setting prefersReducedMotion stops the spinner, and -p prints plain text.',
  '--betas': 'For a larger window, use the setting contextWindow.',
  '--bg --background --tmux': IN_TMUX,
  '--brief --prompt-suggestions': 'Leave it out.',
  '--chrome': "Add a browser's MCP server with `mini-agent mcp add`.",
  '--cloud --environment --teleport --desktop --file --allow-account-switch': NO_SERVICE,
  '-d --debug --debug-file --mcp-debug': '`mini-agent prompt` shows the request, and --show-config the settings.',
  '--from-pr': '`mini-agent sessions search` finds a conversation by its text.',
  '--ide': IN_EDITOR,
  '--init --init-only --maintenance': 'Run the set-up script yourself, or from a SessionStart hook.',
  '--managed-settings': 'Use --settings.',
  '--plugin-url': 'Unpack it, and name the folder with --plugin-dir.',
  '--remote-control --remote-control-session-name-prefix': NO_SERVICE,
  '--restricted': '--tools names the tools to offer.',
  '--resume-session-at': 'Use --fork-session, then `mini-agent rewind`.',
  '--safe-mode': '--bare starts with no customisations, and with none of your permission rules.',
  '--task-budget': 'Use --max-budget-usd or --max-turns.',
};

const SUBCOMMANDS: Advice = {
  'agents attach logs respawn rm stop kill': IN_TMUX,
  'auth setup-token signin signup setup': 'Run `mini-agent login`, or export ANTHROPIC_API_KEY.',
  'auto-mode accept-program': 'In a conversation, /sandbox and /permissions show what may run.',
  doctor: 'Type /doctor in a conversation.',
  gateway: NO_SERVICE,
  'install uninstall update upgrade': 'Use npm for that.',
  purge: '`mini-agent sessions delete` removes conversations.',
  ultrareview: 'Type /review in a conversation.',
};

const MCP_SUBCOMMANDS: Advice = {
  'add-from-claude-desktop': '`mini-agent mcp add-json` takes each entry of its configuration file.',
  'reset-project-choices': '`mini-agent trust --revoke` takes back what the project may run.',
  serve: IN_EDITOR,
};

const SLASH_COMMANDS: Advice = {
  'auto-mode-setup fewer-permission-prompts': '/permissions adds rules for calls that need no question.',
  autocompact: 'Use /config autoCompactPercent=70, or autoCompactWindow for a number of tokens.',
  'background bg': `${IN_TMUX} Ctrl+B backgrounds a command.`,
  'batch subtask deep-research workflows workflow-authoring':
    'Ask for subagents in a prompt. They can run side by side, in the background and in worktrees.',
  'bug feedback': 'Nothing is sent from here. /export and /doctor give what a report needs.',
  'changelog release-notes': 'CHANGELOG.md comes with the package. /status shows the version.',
  'claude-api dataviz run run-skill-generator verify team-onboarding':
    'Ask for it in a prompt, or write a skill of that name as .claude/skills/<name>/SKILL.md.',
  'color theme': "It uses your terminal's own colours, so change the theme there. NO_COLOR=1 turns them off.",
  debug: '/doctor checks the set-up, /prompt shows the next request, and /status names the log.',
  fast: '/effort low and a smaller /model both answer sooner.',
  'focus tui scroll-speed': "Output goes to your terminal's own scrollback. Ctrl+O shows all of it unfolded.",
  fork: '/branch goes on in a copy. For both at once, run `mini-agent -c --fork-session` in another terminal.',
  ide: IN_EDITOR,
  insights: '/cost shows the spending, and `mini-agent sessions --json` lists the conversations.',
  keybindings: 'Edit keybindings.json in ~/.claude or ~/.mini-agent. It applies once saved. /help lists the keys.',
  'list-agents': '/tasks lists the subagents at work, and /agents their types.',
  login: 'Run `mini-agent login` in a shell.',
  logout: 'Run `mini-agent logout` in a shell.',
  loop: 'Have cron or a shell loop run `mini-agent -p -c "<prompt>"`.',
  'mobile radio stickers desktop upgrade remote-control teleport': NO_SERVICE,
  'plugin-authoring': 'A plugin holds skills, agents, hooks and servers. --plugin-dir tries one out.',
  powerup: '/help lists the commands and keys.',
  'reload-plugins reload-skills': 'Skills and plugins apply by themselves once they are saved or installed.',
  statusline: 'Set statusLine with /config edit. A command written for Claude Code works as it is.',
  'terminal-setup': 'For a new line, Ctrl+J and \\ then Enter work in every terminal, with no set-up.',
  'update-config': '/config and /permissions change the settings.',
  vim: 'Use /config editorMode=vim.',
};

const MISSING = {
  flag: FLAGS,
  subcommand: SUBCOMMANDS,
  'mcp subcommand': MCP_SUBCOMMANDS,
  'slash command': SLASH_COMMANDS,
};

export function insteadOf(kind: keyof typeof MISSING, name: string): string | undefined {
  return Object.entries(MISSING[kind]).find(([names]) => names.split(' ').includes(name))?.[1];
}
