import say from '../../../prompts/tools/file-notes.md';
import { messageOf } from '../../core/errors.ts';
import { MB, refuseLarger } from '../../core/size.ts';
import { counted } from '../../core/text.ts';
import type { ToolOutput } from '../../core/tool.ts';
import { fitImage } from '../../host/images.ts';
import type { MediaKind } from './kind.ts';

const MAX_PAGES = 20;
const MAX_PDF_BYTES = 15 * MB;

export async function showMedia(kind: MediaKind, bytes: Buffer, origin: string, pages?: string): Promise<ToolOutput> {
  try {
    return await (kind === 'image' ? showImage(bytes) : showPdf(bytes, origin, pages));
  } catch (error) {
    throw new Error(`Cannot show ${origin} as ${kind === 'image' ? 'an image' : 'a PDF'}: ${messageOf(error)}`);
  }
}

async function showImage(bytes: Buffer): Promise<ToolOutput> {
  const { block, size } = await fitImage(bytes);
  const { data: base64, media_type: type } = block.source;
  return {
    content: [{ type: 'text', text: `[Image, ${size}]` }, block],
    summary: `image, ${size}`,
    data: { type: 'image', file: { base64, type, originalSize: bytes.length } },
  };
}

async function showPdf(original: Buffer, filePath: string, pages: string | undefined): Promise<ToolOutput> {
  const { PDFDocument } = await import('pdf-lib');
  const source = await PDFDocument.load(original, { ignoreEncryption: true, throwOnInvalidObject: true });
  if (source.isEncrypted) throw new Error('It is encrypted. Try pdftotext or qpdf --decrypt in Bash.');
  if (!source.catalog) throw new Error('It is damaged.');
  const total = source.getPageCount();
  const [first, last] = pageRange(pages || '1-', total);
  const count = last - first + 1;
  let bytes = original;
  if (count < total) {
    const part = await PDFDocument.create({ updateMetadata: false });
    const indexes = Array.from({ length: count }, (_, index) => first - 1 + index);
    for (const page of await part.copyPages(source, indexes)) part.addPage(page);
    bytes = Buffer.from(await part.save());
  }
  refuseLarger(bytes.length, MAX_PDF_BYTES, 'Ask for fewer pages.');
  const base64 = bytes.toString('base64');
  return {
    content: [
      { type: 'text', text: say('pdf', { first, last, total }) },
      { type: 'document', source: { type: 'base64', media_type: 'application/pdf', data: base64 } },
    ],
    summary: counted(count, 'page'),
    data: { type: 'pdf', file: { filePath, base64, originalSize: original.length } },
  };
}

function pageRange(pages: string, total: number): [number, number] {
  const [, from, dash, to] = /^(\d+)(-)?(\d*)$/.exec(pages.replaceAll(' ', '')) ?? [];
  const first = Number(from);
  const last = Math.min(dash ? Number(to || total) : first, total, first + MAX_PAGES - 1);
  if (!(first >= 1 && last >= first)) throw new Error(`It has ${counted(total, 'page')}. Give pages as "1" or "1-5".`);
  return [first, last];
}
