import type { Section } from '../../core/section.ts';
import { findRepositoryRoot } from '../../host/files.ts';
import { gitSummary } from '../../host/git.ts';

export function environmentSection(): Section {
  return {
    name: 'environment',
    async look({ workspace, model, mode, newTurn }) {
      const facts = `Date: ${new Date().toDateString()}\nWorking directory: ${workspace.cwd}\nPlatform: ${process.platform}\nModel: ${model.id}\nPermission mode: ${mode}`;
      const items = [{ id: 'environment', origin: 'this machine', text: facts }];
      const git = newTurn && findRepositoryRoot(workspace.cwd) ? await gitSummary(workspace.cwd).catch(() => '') : '';
      return git ? { items: [...items, { id: 'git', origin: 'git', text: git }] } : { items, unavailable: ['git'] };
    },
  };
}
