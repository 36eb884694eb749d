import { execFileSync } from 'node:child_process';
import { appendFileSync, truncateSync } from 'node:fs';
import { imageSize } from 'image-size';
import { Jimp } from 'jimp';
import { PDFDocument } from 'pdf-lib';
import { expect, test } from 'vitest';
import { failures, project, read, texts, write } from './support.ts';

const mediaOf = ({ content }) => content.find(({ source }) => source).source;
const bytesOf = (result) => Buffer.from(mediaOf(result).data, 'base64');
const picture = (width, height, type) => new Jimp({ width, height, color: 0x336699ff }).getBuffer(type);

test('text comes as numbered lines, however it was saved', async () => {
  const files = {
    plain: 'a\n\tb',
    windows: '\ufeffa\r\n\tb\r\n',
    wide: Buffer.from('\ufeffa\r\n\tb\r\n', 'utf16le'),
    big: Buffer.from('\ufeffa\n\tb\n', 'utf16le').swap16(),
    '~/home': 'a\n\tb\n',
  };
  const { use } = await project(files);
  expect(texts(await use(Object.keys(files).map((name) => read(name))))).toEqual(Array(5).fill('1→a\n2→\tb'));
});

test('pages say what is left and how to get it', async () => {
  const lines = Array.from({ length: 100_000 }, (_, index) => `line ${index + 1}`).join('\n');
  const { use } = await project({ lines, wide: `${'x'.repeat(3000)}\n`.repeat(100), empty: '' });
  const [start, middle, past, wide, empty] = texts(
    await use([
      read('lines'),
      read('lines', { offset: 70_000, limit: 2 }),
      read('lines', { offset: 1e6 }),
      read('wide', { offset: 1 }),
      read('empty'),
    ]),
  );
  expect(start).toMatch(/\n50→line 50\n\[Lines 1-50 of 100000\. .*offset/);
  expect(middle).toMatch(/^70000→line 70000\n70001→line 70001\n\[/);
  expect(past).toBe('[The file ends at line 100000.]');
  expect(wide).toContain('[Lines 1-27 of 100.');
  expect(empty).toBe('[The file is empty.]');
});

test('a long line is cut between characters, and can be paged to its end', async () => {
  const line = `a${'😀'.repeat(30_000)}z`;
  const { use } = await project({ long: `${line}\nnext\n` });
  let [{ text }] = await use([read('long')]);
  expect(text).toMatch(/\n2→next$/);
  let seen = '';
  for (;;) {
    const [, piece, column] = /^1→([^…\n]*)(?:….*column=(\d+))?/.exec(text);
    seen += piece;
    if (!column) break;
    [{ text }] = await use([read('long', { limit: 1, column: Number(column) })]);
  }
  expect(seen).toBe(line);
});

test('a file larger than any string is read in a small heap', async () => {
  const { use, path } = await project({ huge: 'x'.repeat(10_000) });
  truncateSync(path('huge'), 600 * 2 ** 20);
  appendFileSync(path('huge'), '\nlast\n');
  const [{ text }] = await use([read('huge')], [], { env: { NODE_OPTIONS: '--max-old-space-size=48' } });
  expect(text).toMatch(/^1→x{4000}…\[cut; the line has 629145600 bytes.*\n2→last$/);
});

test('folders, binary files, pipes and devices get an answer at once', async () => {
  const { use, path } = await project({ 'd/a.txt': '', 'd/sub/b': '', 'd/.env': '', bin: Buffer.from([1, 0, 2]) });
  execFileSync('mkfifo', [path('pipe')]);
  const calls = ['d', 'bin', 'pipe', '/dev/zero', 'd/A.md', 'bin/x'].map((name) => read(name));
  expect(texts(await use(calls, ['--disallowedTools', 'Read(.env)']))).toEqual([
    '[A folder with 2 entries.]\na.txt\nsub/',
    expect.stringContaining('binary file of 3 bytes'),
    expect.stringContaining('is a named pipe'),
    expect.stringContaining('is a device'),
    expect.stringContaining('Did you mean d/a.txt?'),
    expect.stringMatching(/not a directory|does not exist/),
  ]);
});

test('images are typed by their bytes and fitted to the limits of the API', async () => {
  const png = await picture(4, 3, 'image/png');
  const { use } = await project({
    'png.jpg': png,
    'wide.png': await picture(4000, 20, 'image/png'),
    'heavy.png': Buffer.concat([png, Buffer.alloc(6e6)]).fill(0, png.length),
    'old.bmp': await picture(4, 3, 'image/bmp'),
    'page.png': '<html>Not found</html>',
    'torn.png': png.subarray(0, 12),
  });
  const names = ['png.jpg', 'wide.png', 'heavy.png', 'old.bmp', 'page.png', 'torn.png'];
  const [misnamed, wide, heavy, bmp, page, torn] = await use(names.map((name) => read(name)));
  expect(mediaOf(misnamed)).toMatchObject({ media_type: 'image/png', data: png.toString('base64') });
  expect(imageSize(bytesOf(wide))).toMatchObject({ width: 2000, height: 10 });
  expect(wide.text).toContain('4000x20, shown at 2000x10');
  expect(JSON.stringify(heavy).length).toBeLessThan(1000);
  expect(imageSize(bytesOf(bmp)).type).toBe('png');
  expect(page.text).toBe('1→<html>Not found</html>');
  expect(failures([torn])).toEqual([expect.stringContaining('as an image')]);
});

test('PDFs come by the page, and junk is never sent as one', async () => {
  const pdf = await PDFDocument.create();
  for (let page = 1; page <= 25; page++) pdf.addPage([page, 100]);
  const { use } = await project({ doc: await pdf.save(), 'junk.pdf': 'junk', 'torn.pdf': '%PDF-1.7\njunk' });
  const [start, range, beyond, junk, torn] = await use([
    read('doc'),
    read('doc', { pages: '22-23' }),
    read('doc', { pages: '26' }),
    read('junk.pdf'),
    read('torn.pdf'),
  ]);
  expect(start.text).toContain('pages 1-20 of 25');
  expect((await PDFDocument.load(bytesOf(range))).getPages().map((page) => page.getWidth())).toEqual([22, 23]);
  expect(junk.text).toBe('1→junk');
  expect(failures([beyond, torn])).toEqual([
    expect.stringContaining('It has 25 pages'),
    expect.stringContaining('as a PDF'),
  ]);
});

test('a notebook with a cell that was cut has not been seen whole, so Write leaves it', async () => {
  const { use } = await project({ 'n.ipynb': { cells: [{ cell_type: 'code', source: 'x = 1\n'.repeat(14_000) }] } });
  const [, replaced] = await use([read('n.ipynb'), write('n.ipynb', '{"cells":[]}')]);
  expect(replaced.is_error).toBe(true);
});

test('notebooks show their images and errors, and page by cell', async () => {
  const image = { data: { 'image/png': (await picture(4, 3, 'image/png')).toString('base64') } };
  const cells = [
    { cell_type: 'code', source: 'plot()', outputs: [image, { traceback: ['\x1b[31mValueError\x1b[0m'] }] },
    { cell_type: 'markdown', source: ['# Title'] },
  ];
  const { use } = await project({ 'n.ipynb': { cells }, 'broken.ipynb': '<<<<<<< HEAD' });
  const [first, second, broken] = await use([
    read('n.ipynb', { limit: 1 }),
    read('n.ipynb', { offset: 2 }),
    read('broken.ipynb'),
  ]);
  expect(mediaOf(first).media_type).toBe('image/png');
  expect(first.text).toMatch(/<output>\nValueError\n<\/output>\n\[Cells 1-1 of 2/);
  expect(second.text).toContain('<cell id="cell-1" type="markdown">\n# Title');
  expect(broken.text).toBe('1→<<<<<<< HEAD');
});
