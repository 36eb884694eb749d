import { randomUUID } from 'node:crypto';
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import type { NotebookEditInput } from '../notebook-edit.ts';
import type { Change, Changer, TextFile } from './change.ts';
import { type Splice, splicerFor } from './line-ends.ts';
import { type Cell, cellId, joined, parseNotebook } from './notebook.ts';
import { restoreTags } from './reminder-tags.ts';
import { say } from './say.ts';

const NOT_RUN = { execution_count: null, outputs: [] };
const endOf = (node: Node): number => node.offset + node.length;
const linesOf = (source: string): string[] => source.match(/[^\n]*\n|[^\n]+/g) ?? [];

export function cellEditor(input: NotebookEditInput): Changer {
  return { change: (file) => editNotebook(file, input) };
}

/** Splices the JSON text, since writing it anew would change numbers, escapes and layout in other cells. */
function editNotebook({ text }: TextFile, input: NotebookEditInput): Change {
  const { cell_id: wantedId, edit_mode: mode = 'replace' } = input;
  const notebook = parseNotebook(text);
  if (!notebook) throw new Error('The file is not a valid notebook. Repair its JSON with Edit.');
  const list = findNodeAtLocation(parseTree(text) as Node, ['cells']) as Node;
  const nodes = list.children ?? [];
  const index = notebook.cells.findIndex((cell, at) => cellId(cell, at) === wantedId);
  const [cell, node] = [notebook.cells[index], nodes[index]];
  if (!cell && (wantedId || mode !== 'insert')) throw new Error('cell_id must be the id of a cell, as Read shows it.');
  const [, source] = restoreTags(joined(cell?.source), '', input.new_source ?? '');
  if (input.new_source === undefined && mode !== 'delete') throw new Error(`new_source is needed to ${mode} a cell.`);

  const indent = /^\s*\{\r?\n([ \t]*)/.exec(text)?.[1] ?? '';
  const newLine = (depth: number): string => (indent ? `\n${indent.repeat(depth)}` : '');
  const json = (value: unknown, depth: number): string =>
    JSON.stringify(value, null, indent).replaceAll('\n', newLine(depth));
  const put = (start: number, end: number, words: string): Splice => splicerFor(text)(start, end, words);
  const type = input.cell_type ?? (mode === 'insert' ? 'code' : cell?.cell_type);
  const newId = (notebook.nbformat_minor ?? 0) >= 5 ? randomUUID().slice(0, 8) : undefined;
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
