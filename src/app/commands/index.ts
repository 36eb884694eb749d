import { RESERVED_COMMAND } from '../../config/definitions.ts';
import type { Command, Invocation } from '../command.ts';
import { BUILT_IN, KEY_HELP } from '../handle.ts';
import { EFFORT_CHOICES } from '../model-choice.ts';
import type { Runtime } from '../runtime.ts';
import { skillCommands } from '../skills/commands.ts';
import { answerAside, recap } from './aside.ts';
import { among, paths } from './complete.ts';
import { showContext, showPrompt } from './context.ts';
import { branch, changeFolder, clear, compactNow, exportConversation, rename } from './conversation.ts';
import { showCost } from './cost.ts';
import { showDiff } from './diff.ts';
import { copyReply, jobsToStop, latestReplies, leave, showTasks } from './general.ts';
import { serverActions, serverPrompts, showServers } from './mcp.ts';
import { manageMemory, memoryActions, remember } from './memory.ts';
import { chooseEffort, chooseModel, modelNames } from './model.ts';
import { chooseOutputStyle, styleNames } from './output-style.ts';
import { addFolder, managePermissions, reviewTrust, ruleActions, showHooks } from './permissions.ts';
import { managePlugins, pluginActions } from './plugin.ts';
import { conversationNames, resumeConversation } from './resume.ts';
import { reviewCommands } from './review.ts';
import { chooseRewind } from './rewind.ts';
import { manageSandbox } from './sandbox.ts';
import { configure, settingActions } from './settings.ts';
import { showAgents, showProblems, showSkills, showStatus, skillNames } from './status.ts';
import { pursueGoal, startPlanning, writeInstructions } from './work.ts';

/** Common names for skills. These also give way to the short name of a plugin's skill or of a file in a folder. */
const YIELDING = /^((code-|security-)?review|simplify|btw|recap|branch|cd)$/;

/** `usage` is the name, any aliases after a `|`, and what it takes, as in `resume|continue [id or name]`. */
function command(usage: string, description: string, run: Command['run'], traits?: Partial<Command>): Command {
  const [names = '', argumentHint] = usage.split(/ (.*)/);
  const [name = '', ...aliases] = names.split('|');
  return { name, aliases, description, argumentHint, run, ...traits };
}

/** Every built-in command. /help, the completions and the docs' table follow from it. */
function builtInCommands(): Command[] {
  const [instant, readOnly, expands] = [true, true, true];
  return [
    command('help', 'List the commands and keys', showHelp, { instant }),
    command('tasks [stop <id>]', 'Show the task list and background work', showTasks, {
      instant,
      complete: among(jobsToStop),
    }),
    command('copy [N]', 'Copy the last reply, or the Nth from the end', copyReply, {
      instant,
      complete: among(latestReplies),
    }),
    command('exit|quit', 'Leave', leave, { instant }),
    command('clear|reset|new', 'Start a new conversation', clear),
    command('resume|continue [id or name]', 'Go on with an earlier conversation', resumeConversation, {
      complete: among(conversationNames),
    }),
    command('branch [name]', 'Go on in a copy of this conversation', branch),
    command('cd <folder>', 'Go on in another folder', changeFolder, { complete: paths('folders') }),
    command('rewind|undo', 'Take the conversation, the files or both back to an earlier prompt', chooseRewind),
    command('diff [path]', 'Show what has changed in the files', showDiff, { readOnly, complete: paths() }),
    command('rename <name>', 'Name this conversation', rename, { instant }),
    command('export [file]', 'Save this conversation as Markdown', exportConversation, {
      instant,
      complete: paths('folders'),
    }),
    command('btw <question>', 'Ask on the side: the conversation never sees it', answerAside, { instant }),
    command('recap', 'Say where things stand', recap, { instant }),
    ...reviewCommands(),
    command('goal [<condition> | clear]', 'Keep working until a check finds the condition met', pursueGoal),
    command('context', 'Show what fills the context, and its sources', showContext, { readOnly }),
    command('prompt', 'Show the full text of the next request', showPrompt, { readOnly }),
    command('init', 'Write a CLAUDE.md for this project', writeInstructions, { expands }),
    command(
      'memory [edit <name> | forget <name>]',
      'List, edit or forget memories and instruction files',
      manageMemory,
      { instant, complete: among(memoryActions) },
    ),
    command('remember [--shared] <fact>', 'Save a fact for later conversations', remember, { instant }),
    command('compact [focus]', 'Replace the conversation with a summary', compactNow),
    command('cost|usage|stats', 'Show tokens and cost', showCost, { instant }),
    command('model [name]', 'Change the model', chooseModel, { instant, complete: among(modelNames) }),
    command('effort [level]', 'Change how hard the model thinks', chooseEffort, {
      instant,
      complete: among(() => EFFORT_CHOICES),
    }),
    command(
      'permissions|allowed-tools [allow|ask|deny|remove <rule>]',
      'Search and change the permission rules',
      managePermissions,
      { instant, complete: among(ruleActions) },
    ),
    command('plan [what to plan]', 'Switch to plan mode, which changes nothing', startPlanning),
    command('add-dir <folder>', 'Add a working folder for this run', addFolder, {
      instant,
      complete: paths('folders'),
    }),
    command('hooks', 'List the hooks and where each comes from', showHooks, { instant }),
    command('sandbox [restore <path>]', 'Show what commands may write, read and reach', manageSandbox, { instant }),
    command('config|settings [show | edit | name=value]', 'Search and change the settings', configure, {
      readOnly,
      complete: among(settingActions),
    }),
    command('status', 'Show the version, endpoint, model and conversation', showStatus, { instant }),
    command('skills [word]', 'List the skills and command files', showSkills, { instant, complete: among(skillNames) }),
    command('agents', 'List the agent types', showAgents, { instant }),
    command('trust', 'Review what this project may run or allow', reviewTrust),
    command('doctor', 'Look for problems in the set-up', showProblems, { instant }),
    command('output-style [name]', 'Choose how replies are written', chooseOutputStyle, {
      complete: among(styleNames),
    }),
    command('plugin|plugins [command]', 'Browse, install and switch plugins', managePlugins, {
      complete: among(pluginActions),
    }),
    command('mcp [[reconnect|login|logout] <server>]', 'Show the MCP servers, or sign in to one', showServers, {
      instant,
      complete: among(serverActions),
    }),
  ];
}

/** A file takes a built-in command's name, which then goes by `/builtin:name`. Where two share an alias, the first wins. */
export function allCommands(runtime: Runtime): Command[] {
  const files = skillCommands(runtime.config.catalog).filter(({ name }) => !RESERVED_COMMAND.test(name));
  const taken = new Set(
    files.flatMap(({ name, aliases = [] }) => [name, ...aliases.filter((alias) => YIELDING.test(alias))]),
  );
  const builtIn = [...builtInCommands(), ...serverPrompts(runtime)].map((one) => ({
    ...one,
    builtIn: one.name,
    name: taken.has(one.name) ? BUILT_IN + one.name : one.name,
    aliases: one.aliases?.filter((alias) => !taken.has(alias)),
  }));
  return [...builtIn, ...files];
}

function showHelp({ runtime, print }: Invocation): void {
  const listed = allCommands(runtime).filter(({ builtIn }) => builtIn);
  const width = Math.max(...listed.map(({ name }) => name.length));
  const rows = listed.map(({ name, description }) => `/${name.padEnd(width)}  ${description}`);
  print(`${rows.sort().join('\n')}\n\n${KEY_HELP}`);
}
