import { MB } from '../core/size.ts';

const MEDIA_TYPES = { png: 'image/png', jpg: 'image/jpeg', gif: 'image/gif', webp: 'image/webp' } as const;
const SIGNATURE = /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|BM.{4}\0{4})/s;
/** The API's limit once a conversation has more than 20 images. */
const MAX_SIDE = 2000;
/** Under 5 MB as base64, the lowest limit among the providers. */
const MAX_BYTES = 3.5 * MB;
const MAX_PIXELS = 100e6;

type MediaType = (typeof MEDIA_TYPES)[keyof typeof MEDIA_TYPES];

interface FittedImage {
  block: { type: 'image'; source: { type: 'base64'; media_type: MediaType; data: string } };
  /** Such as "4000x3000, shown at 2000x1500". */
  size: string;
}

export function isImage(bytes: Buffer): boolean {
  return SIGNATURE.test(bytes.toString('latin1', 0, 16));
}

/** An image typed by its bytes and within the API's limits. Throws the reason when there can be none. */
export async function fitImage(bytes: Buffer): Promise<FittedImage> {
  if (!isImage(bytes)) throw new Error('It is not a PNG, JPEG, GIF, WebP, BMP or TIFF image.');
  const { width, height, type: format } = (await import('image-size')).imageSize(bytes);
  const type: MediaType | undefined = MEDIA_TYPES[format as keyof typeof MEDIA_TYPES];
  const size = `${width}x${height}`;
  if (!(width * height > 0)) throw new Error('It has no pixels.');
  if (type && Math.max(width, height) <= MAX_SIDE && bytes.length <= MAX_BYTES) return fitted(bytes, type, size);
  if (format === 'webp' || width * height > MAX_PIXELS) {
    throw new Error(`It is too large (${size}) and cannot be scaled here. Make a PNG copy within ${MAX_SIDE} pixels.`);
  }
  return convert(bytes, format === 'jpg', size);
}

async function convert(bytes: Buffer, isPhoto: boolean, size: string): Promise<FittedImage> {
  const { Jimp } = await import('jimp');
  const image = await Jimp.fromBuffer(bytes, { 'image/jpeg': { maxMemoryUsageInMB: 2048 } });
  const scale = MAX_SIDE / Math.max(image.width, image.height);
  if (scale < 1) image.resize({ w: Math.round(image.width * scale) || 1, h: Math.round(image.height * scale) || 1 });
  const shown = scale < 1 ? `${size}, shown at ${image.width}x${image.height}` : size;
  const lossless = isPhoto ? undefined : await image.getBuffer('image/png');
  if (lossless && lossless.length <= MAX_BYTES) return fitted(lossless, 'image/png', shown);
  const jpeg = await image.getBuffer('image/jpeg', { quality: 80 });
  return fitted(
    jpeg.length <= MAX_BYTES ? jpeg : await image.getBuffer('image/jpeg', { quality: 40 }),
    'image/jpeg',
    shown,
  );
}

function fitted(bytes: Buffer, type: MediaType, size: string): FittedImage {
  return {
    size,
    block: { type: 'image', source: { type: 'base64', media_type: type, data: bytes.toString('base64') } },
  };
}
