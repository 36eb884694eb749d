import description from '../../prompts/tools/glob.md';
import { defineTool } from '../core/tool.ts';
import { findFiles } from './files/search.ts';
import { locatePath, objectOf, resolvePath, STRING } from './parameters.ts';

export const globTool = defineTool<{ pattern: string; path?: string }>({
  name: 'Glob',
  description,
  schema: objectOf({ pattern: STRING }, { path: STRING }),
  plan({ pattern, path }, context) {
    const { workspace } = context;
    // The folders that a pattern starts with are where the search really goes, so they are what is judged.
    const folders = leadingFolders(pattern, workspace.cwd);
    const start = path ? locatePath(workspace, path) : workspace.cwd;
    const root = folders && !path ? locatePath(workspace, folders) : resolvePath({ ...workspace, cwd: start }, folders);
    const glob = folders ? `/${pattern.slice(folders.length) || '**'}` : pattern;
    return {
      title: !path || path === '.' ? pattern : `${pattern} in ${path}`,
      effects: [{ kind: 'read', path: root }],
      run: () => findFiles(root, glob, context),
    };
  },
});

/** Up to the last slash before the first wildcard. Brackets in the project's own path are no wildcards. */
function leadingFolders(pattern: string, cwd: string): string {
  const literal = pattern.startsWith(`${cwd}/`) ? cwd.length : 0;
  const wildcard = literal + pattern.slice(literal).search(/[*?[{!(\\]|$/);
  return pattern.slice(0, pattern.lastIndexOf('/', wildcard) + 1);
}
