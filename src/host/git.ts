import { simpleGit } from 'simple-git';

export async function gitSummary(cwd: string): Promise<string> {
  const git = simpleGit(cwd, { timeout: { block: 1000 } });
  const [status, commits] = await Promise.all([
    git.raw('status', '--short', '--branch'),
    git.raw('log', '--oneline', '-5').catch(() => ''),
  ]);
  return `${status.split('\n').slice(0, 30).join('\n').trim()}\n${commits.trim()}`;
}
