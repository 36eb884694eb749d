import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { PROJECT, PROMPT, REPLIES } from '../test/support/failing-test.ts';
import { startFakeApi } from '../test/support/fake-api.ts';
import { COMMAND, createSandbox, REPOSITORY } from '../test/support/sandbox.ts';

// Draws docs/repl.svg from the cells of the real program on a pseudo-terminal. The replies are scripted, and
// `auto` needs bubblewrap.

const COLUMNS = 84;
const CELL = { width: 8.4, height: 19 };
const MARGIN = 18;
const BACKGROUND = '#16181d';
const FOREGROUND = '#d8dce4';
const PALETTE = ['#16181d', '#f0787f', '#96d07c', '#e8c374', '#6fb3f2', '#cf8ee8', '#5cc5d2', '#d8dce4'];

const api = await startFakeApi(...REPLIES);
const sandbox = createSandbox(api.url, 'home/stats');
sandbox.write(PROJECT);
const emulator = new xterm.Terminal({ cols: COLUMNS, rows: 60, allowProposedApi: true });
const buffer = emulator.buffer.active;
const env = { ...sandbox.env, TERM: 'xterm-256color' };
const pty = spawn(COMMAND, [PROMPT], {
  cols: COLUMNS,
  rows: emulator.rows,
  cwd: sandbox.project,
  env,
});
pty.onData((data) => emulator.write(data));

const lines = () => Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row));

async function waitFor(wanted) {
  for (let waited = 0; !lines().some((line) => line.translateToString().includes(wanted)); waited += 50) {
    if (waited > 20_000) throw new Error(`The REPL never showed: ${wanted}`);
    await sleep(50);
  }
  // The input box and the status line follow.
  await sleep(700);
}

const colourOf = (cell) => (cell.isFgDefault() ? FOREGROUND : PALETTE[cell.getFgColor() % 8]);

function drawInverted(line, row) {
  return Array.from({ length: COLUMNS }, (_, column) => {
    const cell = line.getCell(column);
    const place = `x="${(MARGIN + column * CELL.width).toFixed(1)}" y="${MARGIN + row * CELL.height}"`;
    return cell.isInverse() ? `<rect ${place} width="9" height="${CELL.height}" fill="${colourOf(cell)}"/>` : '';
  }).join('');
}

/** Neighbouring ASCII cells of one style form a run. Any other character is placed by itself, whatever its font. */
function runsOf(line) {
  const runs = [];
  for (let column = 0; column < COLUMNS; column++) {
    const cell = line.getCell(column);
    const text = cell.getChars();
    const style = [
      ` fill="${cell.isInverse() ? BACKGROUND : colourOf(cell)}"`,
      cell.isBold() ? ' font-weight="bold"' : '',
      cell.isDim() ? ' opacity=".6"' : '',
    ].join('');
    const last = runs.at(-1);
    const joins = last && /^[!-~]+$|^─+$/.test(last.text + text) && last.column + last.text.length === column;
    if (joins && last.style === style) last.text += text;
    else if (text.trim()) runs.push({ column, text, style });
  }
  return runs;
}

function draw({ column, text, style }, row) {
  const [x, width] = [MARGIN + column * CELL.width, text.length * CELL.width].map((length) => length.toFixed(1));
  const y = MARGIN + row * CELL.height + 14;
  if (text.startsWith('─')) return `<rect x="${x}" y="${y - 5}" width="${width}" height="1"${style}/>`;
  const escaped = text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}"${text.length > 1 ? ` textLength="${width}"` : ''}${style}>${escaped}</text>`;
}

try {
  await waitFor('/rewind');
  const rows = lines().map(runsOf);
  const width = Math.round(COLUMNS * CELL.width + 2 * MARGIN);
  const height = (rows.findLastIndex((runs) => runs.length > 0) + 1) * CELL.height + 2 * MARGIN;
  const svg = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    '<title>The mini-agent REPL fixes a failing test, with scripted replies, and asks no question</title>',
    `<rect width="100%" height="100%" rx="8" fill="${BACKGROUND}"/>`,
    `<g font-size="14" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">`,
    ...lines().map(drawInverted).filter(Boolean),
    ...rows.map((runs, row) => runs.map((run) => draw(run, row)).join('')).filter(Boolean),
    '</g></svg>\n',
  ];
  writeFileSync(join(REPOSITORY, 'docs/repl.svg'), svg.join('\n'));
} finally {
  pty.kill('SIGKILL');
  api.close();
  sandbox.remove();
}
