import type { Config } from '../config/config.ts';
import type { Tool } from '../core/tool.ts';
import { bashTool } from './bash.ts';
import { editTool } from './edit.ts';
import { globTool } from './glob.ts';
import { grepTool } from './grep.ts';
import { readTool } from './read.ts';
import { writeTool } from './write.ts';

/** The tools that suit this endpoint and audience. */
export function builtInTools(_config: Config): Tool[] {
  return [readTool, writeTool, editTool, bashTool, globTool, grepTool];
}

/** ToolSearch and its companion, which reach the tools that the request does not declare. */
export const deferralTools: Tool[] = [];
