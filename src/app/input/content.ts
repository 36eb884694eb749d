import { asObject, isObject, type MediaBlock, type TextBlock } from '../../core/blocks.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { fitImage } from '../../host/images.ts';

const FORM = 'Content must be a string, or a list of text, image and document blocks.';

/** What a program sends, as the API takes it. One bad block in the log would fail every later request. */
export async function checkedContent(content: unknown): Promise<string | (TextBlock | MediaBlock)[]> {
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) throw new UsageError(FORM);
  return Promise.all(content.map(checkedBlock));
}

async function checkedBlock(given: unknown): Promise<TextBlock | MediaBlock> {
  // A request has only four cache breakpoints, and they are taken.
  const { cache_control: _dropped, ...block } = asObject(given);
  const { type, text, source } = block;
  if (type === 'text' && typeof text === 'string') return { type, text };
  if ((type !== 'image' && type !== 'document') || !isObject(source)) throw new UsageError(FORM);
  if (type === 'document' || typeof source.data !== 'string') return block as unknown as MediaBlock;

  const image = await fitImage(Buffer.from(source.data, 'base64')).catch((error: unknown) => {
    throw new UsageError(`An image block cannot be used. ${messageOf(error)}`);
  });
  return image.block;
}
