import type { Options } from '../core/options.ts';
import { allowsBackground } from '../core/switches.ts';
import type { Tool } from '../core/tool.ts';
import { askUserTool } from './ask-user.ts';
import { bashTool, foregroundBashTool } from './bash.ts';
import { editTool } from './edit.ts';
import { exitPlanModeTool } from './exit-plan-mode.ts';
import { globTool } from './glob.ts';
import { grepTool } from './grep.ts';
import { lspTool } from './lsp.ts';
import { notebookEditTool } from './notebook-edit.ts';
import { readTool } from './read.ts';
import { taskStopTool } from './task-stop.ts';
import { taskTools } from './tasks.ts';
import { webFetchTool } from './web-fetch.ts';
import { webSearchTool } from './web-search.ts';
import { writeTool } from './write.ts';

/** The tools that suit this endpoint and audience, and those that `--tools` names. */
export function builtInTools(
  options: Pick<Options, 'tools' | 'audience'>,
  firstParty: boolean,
  env: Record<string, string>,
): Tool[] {
  const isNamed = ({ name }: Tool): boolean => options.tools?.includes(name) ?? false;
  return [
    readTool,
    writeTool,
    editTool,
    allowsBackground(env) ? bashTool : foregroundBashTool,
    globTool,
    grepTool,
    notebookEditTool,
    webFetchTool(env),
    ...[webSearchTool].filter((tool) => firstParty || isNamed(tool)),
    ...taskTools,
    taskStopTool,
    ...[askUserTool, exitPlanModeTool].filter((tool) => options.audience !== 'none' || isNamed(tool)),
  ];
}

/** Those of every endpoint and audience. */
export function builtInToolNames(): string[] {
  return [...builtInTools({ audience: 'repl' }, true, {}).map(({ name }) => name), lspTool.name, 'Skill', 'Agent'];
}
