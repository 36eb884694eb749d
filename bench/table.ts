export function figure(value) {
  if (value === undefined) return '';
  return value.toLocaleString('en-US', { maximumFractionDigits: value < 20 ? 1 : 0 });
}

export const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);

export function printHeader(cells) {
  printRow(cells);
  console.log(`|${'---|'.repeat(cells.length)}`);
}
