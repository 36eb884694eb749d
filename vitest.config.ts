import { defineConfig } from 'vitest/config';
import { promptModule } from './scripts/prompts.js';

export default defineConfig({
  plugins: [
    {
      name: 'prompts',
      transform: (text, id) => (id.endsWith('.md') ? promptModule(text) : undefined),
    },
  ],
  test: {
    include: ['test/**/*.test.ts'],
    // The default leaves one core idle, which doubles the time on two.
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
