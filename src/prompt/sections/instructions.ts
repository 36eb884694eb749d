import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../../config/config.ts';
import type { Section } from '../../core/section.ts';
import { foldersDownTo, readText } from '../../host/files.ts';

export function instructionsSection({ sources, claudeDir, cwd }: Config): Section {
  const folders = [...(sources.has('user') ? [claudeDir] : []), ...(sources.has('project') ? foldersDownTo(cwd) : [])];
  return {
    name: 'instructions',
    look: () => ({
      items: folders
        .map((folder) => join(folder, 'CLAUDE.md'))
        .filter((path) => existsSync(path))
        .map((path) => ({ id: path, origin: path, text: `Instructions from ${path}:\n${readText(path)}` })),
    }),
  };
}
