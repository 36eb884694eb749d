type Multiline = string | string[];

export interface Output {
  text?: Multiline;
  data?: Record<string, Multiline>;
  traceback?: string[];
}

export interface Cell {
  id?: string;
  cell_type: string;
  source?: Multiline;
  outputs?: Output[];
  [field: string]: unknown;
}

export interface Notebook {
  cells: Cell[];
  nbformat_minor?: number;
}

export function parseNotebook(text: string): Notebook | undefined {
  try {
    const notebook = JSON.parse(text) as Notebook;
    return notebook.cells.every((cell) => typeof cell.cell_type === 'string') ? notebook : undefined;
  } catch {
    return undefined;
  }
}

export function joined(text: Multiline = ''): string {
  return Array.isArray(text) ? text.join('') : text;
}

/** Notebooks before format 4.5 have no ids. */
export function cellId(cell: Cell, index: number): string {
  return cell.id ?? `cell-${index}`;
}
