import type { JsonObject } from './blocks.ts';
import type { ToolContext } from './tool.ts';

export interface TextChange {
  path: string;
  /** Empty for a new file. */
  before: string;
  after: string;
}

export interface LanguageServers {
  /** The errors that a saved change has brought in, as text. What a server is too slow for comes as a reminder. */
  check(change: TextChange, context: ToolContext): Promise<string | undefined>;
  /** Sends one request to the server for that file, which first learns of all changes on disk. */
  request<Result>(path: string, method: string, params: JsonObject): Promise<Result | null>;
}
