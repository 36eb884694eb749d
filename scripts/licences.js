import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licence texts of every package with code in the bundle. */
export function licenceNotices(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path.replace('(disabled):', ''))?.[0] ?? []),
  );
  const notices = [...folders].map((folder) => {
    const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8').trim());
    const body =
      texts.join('\n\n') || `By ${author?.name ?? author ?? 'its authors'}. The package ships no licence text.`;
    return `${name} ${version} (${license ?? 'see below'})\n\n${body}\n`;
  });
  return [...new Set(notices)].sort((a, b) => a.localeCompare(b)).join(`\n${'-'.repeat(80)}\n\n`);
}
