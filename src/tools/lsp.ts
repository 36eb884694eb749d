import { fileURLToPath, pathToFileURL } from 'node:url';
import say from '../../prompts/tools/code.md';
import { unlessAborted } from '../core/abort.ts';
import { clip, counted } from '../core/text.ts';
import { defineTool, type ToolContext, type ToolOutput } from '../core/tool.ts';
import { displayPath, readText } from '../host/files.ts';
import { notFound, statOrdinary } from './files/kind.ts';
import { enumOf, INTEGER, locatePath, objectOf, STRING, type TypeOf } from './parameters.ts';

const METHODS = {
  goToDefinition: 'textDocument/definition',
  findReferences: 'textDocument/references',
  hover: 'textDocument/hover',
  documentSymbol: 'textDocument/documentSymbol',
  workspaceSymbol: 'workspace/symbol',
  goToImplementation: 'textDocument/implementation',
  prepareCallHierarchy: 'textDocument/prepareCallHierarchy',
  incomingCalls: 'textDocument/prepareCallHierarchy',
  outgoingCalls: 'textDocument/prepareCallHierarchy',
};

const schema = objectOf(
  { operation: enumOf(...(Object.keys(METHODS) as (keyof typeof METHODS)[])), filePath: STRING },
  { line: INTEGER, character: INTEGER, query: STRING },
);
type Input = TypeOf<typeof schema>;

type Range = { start: { line: number } };
type Markup = string | { value: string };

/** The protocol's many ways to name a place. */
interface Found {
  uri?: string;
  targetUri?: string;
  range?: Range;
  selectionRange?: Range;
  targetSelectionRange?: Range;
  location?: Found;
  from?: Found;
  to?: Found;
  children?: Found[];
  contents?: Markup | Markup[];
}

const LIMIT_SECONDS = 30;
const MAX_PLACES = 200;

export const lspTool = defineTool<Input>({
  name: 'LSP',
  description: say('lsp'),
  schema,
  plan(input, context) {
    const path = locatePath(context.workspace, input.filePath);
    return {
      title: `${input.operation} ${displayPath(context.workspace.cwd, path)}${input.line ? `:${input.line}` : ''}`,
      effects: [{ kind: 'read', path }],
      async run() {
        if (!statOrdinary(path)?.isFile()) throw notFound(path, context);
        const limit = AbortSignal.timeout(LIMIT_SECONDS * 1000);
        const found = await unlessAborted(ask(input, path, context), AbortSignal.any([limit, context.signal])).catch(
          (error: unknown) => {
            throw limit.aborted ? new Error(say('server-slow', { seconds: LIMIT_SECONDS })) : error;
          },
        );
        if (input.operation !== 'hover') return listPlaces(found, pathToFileURL(path).href, context);
        const parts = found.flatMap(({ contents = [] }) => contents);
        const text = parts.map((part) => (typeof part === 'string' ? part : part.value)).join('\n');
        return { content: clip(text.trim(), 4000) || say('no-answer') };
      },
    };
  },
});

async function ask(input: Input, path: string, { languageServers }: ToolContext): Promise<Found[]> {
  const { operation, query = '' } = input;
  const request = async (method: string, params: Record<string, unknown>): Promise<Found[]> =>
    [(await languageServers.request<Found | Found[]>(path, method, params)) ?? []].flat();
  const textDocument = { uri: pathToFileURL(path).href };
  if (operation === 'workspaceSymbol') return request(METHODS[operation], { query });
  if (operation === 'documentSymbol') return request(METHODS[operation], { textDocument });
  const position = positionOf(input, path);
  const found = await request(METHODS[operation], { textDocument, position, context: { includeDeclaration: true } });
  return operation.endsWith('Calls') && found[0] ? request(`callHierarchy/${operation}`, { item: found[0] }) : found;
}

/** A model counts columns badly, so a name on the line wins over one. */
function positionOf({ operation, line, character, query }: Input, path: string): { line: number; character: number } {
  const text = line ? linesOf(path)[line - 1] : undefined;
  const words = [...(text ?? '').matchAll(/[\p{L}\p{N}_$]+/gu)].filter(([word]) => word === query);
  const column = (words.length === 1 || !character ? words[0]?.index : undefined) ?? (character ?? 0) - 1;
  if (!line || text === undefined || column < 0) throw new Error(say('no-position', { operation }));
  return { line: line - 1, character: column };
}

/** Each file once, with the text of each line. */
function listPlaces(found: Found[], ownUri: string, { gate, workspace }: ToolContext): ToolOutput {
  const rows = new Map<string, Set<number>>();
  const add = (item: Found): void => {
    const place = item.location ?? item.from ?? item.to ?? item;
    const uri = place.targetUri ?? place.uri ?? ownUri;
    const row = (place.targetSelectionRange ?? place.selectionRange ?? place.range)?.start.line ?? 0;
    const path = uri.startsWith('file:') ? fileURLToPath(uri) : undefined;
    if (path && gate.canRead(path)) rows.set(path, (rows.get(path) ?? new Set<number>()).add(row));
    item.children?.forEach(add);
  };
  found.forEach(add);
  const shown: string[] = [];
  let count = 0;
  for (const [path, numbers] of rows) {
    const kept = [...numbers].sort((a, b) => a - b).slice(0, Math.max(MAX_PLACES - count, 0));
    count += numbers.size;
    if (kept.length === 0) continue;
    const lines = linesOf(path);
    shown.push(
      displayPath(workspace.cwd, path),
      ...kept.map((row) => `${row + 1}:${clip(lines[row]?.trim() ?? '', 200)}`),
    );
  }
  if (count > MAX_PLACES) shown.push(say('more', { count: count - MAX_PLACES }));
  return { content: shown.join('\n') || say('no-answer'), summary: counted(count, 'place') };
}

function linesOf(path: string): string[] {
  return statOrdinary(path)?.isFile() ? readText(path).split('\n') : [];
}
