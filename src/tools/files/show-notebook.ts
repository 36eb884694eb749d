import { stripVTControlCharacters } from 'node:util';
import say from '../../../prompts/tools/file-notes.md';
import type { MediaBlock, TextBlock } from '../../core/blocks.ts';
import { messageOf } from '../../core/errors.ts';
import { clip, counted } from '../../core/text.ts';
import { decodeText } from '../../host/files.ts';
import { fitImage } from '../../host/images.ts';
import type { Reading } from './known.ts';
import { type Cell, cellId, joined, type Output, parseNotebook } from './notebook.ts';
import type { PageRequest } from './page.ts';

const SOURCE_CHARACTERS = 80_000;
const OUTPUT_CHARACTERS = 4000;
const MAX_OUTPUTS = 20;
/** An image takes as much of a page as this much text. */
const IMAGE_WEIGHT = 8000;

type Block = TextBlock | MediaBlock;
const textBlock = (text: string): TextBlock => ({ type: 'text', text });

/** Pages by cell. Undefined for a file that is no notebook after all. */
export async function showNotebook(bytes: Buffer, filePath: string, wanted: PageRequest): Promise<Reading | undefined> {
  const cells = parseNotebook(decodeText(bytes))?.cells;
  if (!cells) return undefined;
  const { first, limit } = wanted;
  const content: Block[] = [textBlock(`[A notebook with ${counted(cells.length, 'cell')}.]`)];
  let room = wanted.bytes;
  let last = first - 1;
  for (const cell of cells.slice(last, last + limit)) {
    if (room <= 0) break;
    for (const block of await showCell(cell, last++)) {
      room -= block.type === 'text' ? block.text.length : IMAGE_WEIGHT;
      const previous = content.at(-1);
      if (block.type === 'text' && previous?.type === 'text') previous.text += `\n${block.text}`;
      else content.push(block);
    }
  }
  if (last < cells.length) {
    content.push(textBlock(say('more', { what: 'Cells', first, last, whole: cells.length, next: last + 1 })));
  }
  const shown = cells.slice(first - 1, last);
  const firstCut = shown.findIndex(({ source }) => joined(source).length > SOURCE_CHARACTERS);
  return {
    shown: { first, last: firstCut < 0 ? last : first + firstCut - 1, total: cells.length },
    content,
    summary: counted(shown.length, 'cell'),
    data: { type: 'notebook', file: { filePath, cells: shown } },
  };
}

async function showCell(cell: Cell, index: number): Promise<Block[]> {
  const outputs = cell.outputs ?? [];
  const source = clip(joined(cell.source), SOURCE_CHARACTERS);
  return [
    textBlock(`<cell id="${cellId(cell, index)}" type="${cell.cell_type}">\n${source}\n</cell>`),
    ...(outputs.length > MAX_OUTPUTS ? [textBlock(`[The last ${MAX_OUTPUTS} of ${outputs.length} outputs:]`)] : []),
    ...(await Promise.all(outputs.slice(-MAX_OUTPUTS).map(showOutput))),
  ];
}

async function showOutput({ data = {}, text, traceback }: Output): Promise<Block> {
  const image = data['image/png'] ?? data['image/jpeg'];
  if (image) {
    return fitImage(Buffer.from(joined(image), 'base64')).then(
      ({ block }) => block,
      (error: unknown) => textBlock(`[An image that cannot be shown: ${messageOf(error)}]`),
    );
  }
  const words = traceback?.join('\n') ?? joined(text ?? data['text/plain'] ?? `[${Object.keys(data).join(', ')}]`);
  return textBlock(`<output>\n${clip(stripVTControlCharacters(words).trimEnd(), OUTPUT_CHARACTERS)}\n</output>`);
}
