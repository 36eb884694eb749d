import { randomUUID } from 'node:crypto';
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import say from '../../prompts/tools/file-notes.md';
import description from '../../prompts/tools/notebook-edit.md';
import { defineTool } from '../core/tool.ts';
import { type Change, planChange, type TextFile } from './files/change.ts';
import { type Splice, splicerFor } from './files/line-ends.ts';
import { type Cell, cellId, joined, type Notebook, parseNotebook } from './files/notebook.ts';
import { restoreTags } from './files/reminder-tags.ts';
import { enumOf, objectOf, STRING, type TypeOf } from './parameters.ts';

const schema = objectOf(
  { notebook_path: STRING },
  {
    cell_id: STRING,
    new_source: STRING,
    cell_type: enumOf('code', 'markdown'),
    edit_mode: enumOf('replace', 'insert', 'delete'),
  },
);
type NotebookEditInput = TypeOf<typeof schema>;

export const notebookEditTool = defineTool<NotebookEditInput>({
  name: 'NotebookEdit',
  description,
  schema,
  plan: (input, context) => planChange(input.notebook_path, context, { change: (file) => editNotebook(file, input) }),
});

const NOT_RUN = { execution_count: null, outputs: [] };
const endOf = (node: Node): number => node.offset + node.length;
const linesOf = (source: string): string[] => source.match(/[^\n]*\n|[^\n]+/g) ?? [];

function newIdIn({ nbformat_minor = 0 }: Notebook): string | undefined {
  return nbformat_minor >= 5 ? randomUUID().slice(0, 8) : undefined;
}

/** Throws unless the call can be carried out. */
function locate(
  text: string,
  { cell_id, edit_mode = 'replace', new_source }: NotebookEditInput,
): { notebook: Notebook; list: Node; nodes: Node[]; index: number; source: string } {
  const notebook = parseNotebook(text);
  if (!notebook) throw new Error('The file is not a valid notebook. Repair its JSON with Edit.');
  const list = findNodeAtLocation(parseTree(text) as Node, ['cells']) as Node;
  const index = notebook.cells.findIndex((cell, at) => cellId(cell, at) === cell_id);
  if (index < 0 && (cell_id || edit_mode !== 'insert'))
    throw new Error('cell_id must be the id of a cell, as Read shows it.');
  if (new_source === undefined && edit_mode !== 'delete')
    throw new Error(`new_source is needed to ${edit_mode} a cell.`);
  const [, source] = restoreTags(joined(notebook.cells[index]?.source), '', new_source ?? '');
  return { notebook, list, nodes: list.children ?? [], index, source };
}

/** Splices the JSON text, since writing it anew would change numbers, escapes and layout in other cells. */
function editNotebook({ text }: TextFile, input: NotebookEditInput): Change {
  const { cell_id: wantedId, edit_mode: mode = 'replace' } = input;
  const { notebook, list, nodes, index, source } = locate(text, input);
  const [cell, node] = [notebook.cells[index], nodes[index]];

  const indent = /^\s*\{\r?\n([ \t]*)/.exec(text)?.[1] ?? '';
  const newLine = (depth: number): string => (indent ? `\n${indent.repeat(depth)}` : '');
  const json = (value: unknown, depth: number): string =>
    JSON.stringify(value, null, indent).replaceAll('\n', newLine(depth));
  const put = (start: number, end: number, words: string): Splice => splicerFor(text)(start, end, words);
  const type = input.cell_type ?? (mode === 'insert' ? 'code' : cell?.cell_type);
  const newId = newIdIn(notebook);
  const fresh = (id: string | undefined, metadata: unknown): Cell => ({
    cell_type: type as string,
    ...(type === 'code' && NOT_RUN),
    id,
    metadata,
    source: linesOf(source),
  });

  function insert(): Splice[] {
    const added = newLine(2) + json(fresh(newId, {}), 2);
    const at = node ? endOf(node) : list.offset + 1;
    return [put(at, at, node ? `,${added}` : added + (nodes.length > 0 ? ',' : newLine(1)))];
  }

  function remove(target: Node): Splice[] {
    const [previous, next] = [nodes[index - 1], nodes[index + 1]];
    if (next) return [put(target.offset, next.offset, '')];
    return [previous ? put(endOf(previous), endOf(target), '') : put(list.offset, endOf(list), '[]')];
  }

  function replace(old: Cell, target: Node): Splice[] {
    if (type !== old.cell_type || old.source === undefined) {
      return [put(target.offset, endOf(target), json(fresh(old.id, old.metadata ?? {}), 2))];
    }
    const values = { ...NOT_RUN, source: typeof old.source === 'string' ? source : linesOf(source) };
    return Object.entries(values)
      .flatMap(([key, value]) => {
        const field = findNodeAtLocation(target, [key]);
        return field ? [put(field.offset, endOf(field), json(value, 3))] : [];
      })
      .sort((one, other) => one.start - other.start);
  }

  const id = mode === 'insert' ? (newId ?? `cell-${index + 1}`) : wantedId;
  const movesIds = mode !== 'replace' && notebook.cells.slice(index + 1).some((later) => !later.id);
  return {
    splices: mode === 'insert' || !cell || !node ? insert() : mode === 'delete' ? remove(node) : replace(cell, node),
    report: `${{ replace: 'Replaced', insert: 'Inserted', delete: 'Deleted' }[mode]} cell ${id} in`,
    data: { new_source: source, cell_id: id, cell_type: type, edit_mode: mode },
    outdates: movesIds ? say('cells-moved') : undefined,
  };
}
