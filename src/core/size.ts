export const MB = 2 ** 20;

export function sizeText(bytes: number): string {
  if (bytes < 10_000) return `${bytes} bytes`;
  return bytes < MB ? `${Math.round(bytes / 1024)} KB` : `${Number((bytes / MB).toFixed(1))} MB`;
}

export function refuseLarger(bytes: number, limit: number, remedy: string): void {
  if (bytes > limit) throw new Error(`It is ${sizeText(bytes)}, and the limit is ${sizeText(limit)}. ${remedy}`);
}

/** Moves a cut in UTF-8 back to the start of the character that it would split. */
export function characterStart(bytes: Buffer, cut: number): number {
  let start = cut;
  while (start > Math.max(cut - 3, 0) && ((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}
