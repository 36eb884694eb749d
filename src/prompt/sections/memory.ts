import fastGlob from 'fast-glob';
import type { Config } from '../../config/config.ts';
import type { Section } from '../../core/section.ts';
import { readText } from '../../host/files.ts';

export function memorySection(config: Config): Section {
  return {
    name: 'memory',
    look() {
      const paths = config.sources.has('user') ? fastGlob.sync('*.md', { cwd: config.memoryDir, absolute: true }) : [];
      return {
        items: paths.map((path) => ({ id: path, origin: path, text: `Memory in ${path}:\n${readText(path)}` })),
      };
    },
  };
}
