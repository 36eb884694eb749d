import { style } from './style.ts';

const HAS_TRUE_COLOUR = /^(truecolor|24bit)$/.test(process.env.COLORTERM ?? '');
const CAN_TINT = style.level > 0 && (HAS_TRUE_COLOUR || /256color/.test(process.env.TERM ?? ''));
const ANSWER = /\x1b\]11;rgba?:(\w\w)\w*\/(\w\w)\w*\/(\w\w)[\w/]*(?:\x07|\x1b\\)/;
const STRENGTH = 0.16;
const TINTS: Record<string, { rgb: number[]; onDark: number; onLight: number }> = {
  '+': { rgb: [0, 200, 60], onDark: 22, onLight: 194 },
  '-': { rgb: [255, 40, 40], onDark: 52, onLight: 224 },
};

/** The theme's text is readable only on a tint of its own background. A terminal that does not answer gets none. */
export const BACKGROUND_QUERY = CAN_TINT ? '\x1b]11;?\x07' : '';

let background: number[] | undefined;

/** Takes the answer to the query out of the terminal's input. */
export function withoutBackgroundAnswer(input: string): string {
  const [answer, ...channels] = ANSWER.exec(input) ?? [];
  if (answer) background = channels.map((hex) => Number.parseInt(hex, 16));
  return answer ? input.replace(answer, '') : input;
}

/** For a diff's line with this sign. */
export function tintFor(sign: string): ((row: string) => string) | undefined {
  const tint = TINTS[sign];
  if (!tint || !background) return undefined;
  const mixed = background.map((own, at) => Math.round(own + STRENGTH * ((tint.rgb[at] ?? 0) - own)));
  const isLight = (background[1] ?? 0) > 127;
  const colour = HAS_TRUE_COLOUR ? `2;${mixed.join(';')}` : `5;${isLight ? tint.onLight : tint.onDark}`;
  return (row) => `\x1b[48;${colour}m${row}\x1b[49m`;
}
