/** Claude Code's commands that have no counterpart, by their names, with our way of doing it. */
const INSTEAD: Record<string, string> = {
  'auto-mode-setup fewer-permission-prompts': '/permissions adds rules for calls that need no question.',
  autocompact: 'Use /config autoCompactPercent=70, or autoCompactWindow for a number of tokens.',
  'background bg': 'Run mini-agent in tmux, or leave and go on with `mini-agent -c`. Ctrl+B backgrounds a command.',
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
  ide: 'An editor that speaks the Agent Client Protocol can run `mini-agent acp`.',
  insights: '/cost shows the spending, and `mini-agent sessions --json` lists the conversations.',
  keybindings: 'Edit keybindings.json in ~/.claude or ~/.mini-agent. It applies once saved. /help lists the keys.',
  'list-agents': '/tasks lists the subagents at work, and /agents their types.',
  login: 'Run `mini-agent login` in a shell.',
  logout: 'Run `mini-agent logout` in a shell.',
  loop: 'Have cron or a shell loop run `mini-agent -p -c "<prompt>"`.',
  'mobile radio stickers desktop upgrade remote-control teleport': 'mini-agent has no account or service behind it.',
  'plugin-authoring': 'A plugin holds skills, agents, hooks and servers. --plugin-dir tries one out.',
  powerup: '/help lists the commands and keys.',
  'reload-plugins reload-skills': 'Skills and plugins apply by themselves once they are saved or installed.',
  statusline: 'Set statusLine with /config edit. A command written for Claude Code works as it is.',
  'terminal-setup': 'For a new line, Ctrl+J and \\ then Enter work in every terminal, with no set-up.',
  'update-config': '/config and /permissions change the settings.',
  vim: 'Use /config editorMode=vim.',
};

export function insteadOf(name: string): string | undefined {
  const [, advice] = Object.entries(INSTEAD).find(([names]) => names.split(' ').includes(name)) ?? [];
  return advice && `mini-agent has no /${name}. ${advice}`;
}
