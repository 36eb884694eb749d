import { expect, onTestFinished } from 'vitest';
import { startFakeApi } from './fake-api.ts';
import { createSandbox } from './sandbox.ts';

export { call, text, thinking } from './fake-api.ts';

/**
 * A sandbox with a fake API that follows `steps`. When the test ends, the API must have rejected nothing,
 * and each request must have extended an earlier one, apart from `baselines` fresh starts.
 */
export async function scenario(steps = [], { files = {}, baselines = 1, projectName = 'project' } = {}) {
  const api = await startFakeApi(...steps);
  const sandbox = createSandbox(api.url, projectName);
  sandbox.write(files);
  onTestFinished(() => {
    api.close();
    sandbox.remove();
    expect(api.violations).toEqual([]);
    expect(api.baselines.length, 'requests that extend no earlier one').toBeLessThanOrEqual(baselines);
  });
  return { ...sandbox, api };
}
