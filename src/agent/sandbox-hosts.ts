import { messageOf } from '../core/errors.ts';
import type { Agent } from './agent.ts';

export type SaveHost = (host: string, scope: 'project' | 'user') => Promise<void>;

const OPTIONS = [
  { value: 'run', label: 'Yes, until I quit' },
  { value: 'project', label: 'Yes, always in this project' },
  { value: 'user', label: 'Yes, always in every project' },
  { value: 'no', label: 'No' },
];

const inProject = ({ workspace }: Agent, host: string): string => `${workspace.projectRoot} ${host}`;

/** Asks about each new host once, however many connections wait for it. */
export class HostQuestions {
  readonly #allowed = new Set<string>();
  /** Each as the project's root, a space and the host. The saved setting may not be among those that this run reads. */
  readonly #inProject = new Set<string>();
  readonly #answers = new Map<string, Promise<string | undefined>>();

  constructor(readonly save: SaveHost) {}

  get allowed(): string[] {
    return [...this.#allowed];
  }

  /** Resolves to why the host may not be reached, if it may not. */
  async refusal(agent: Agent, command: string, host: string, port: number): Promise<string | undefined> {
    const { behavior, reason } = agent.gate.judgeHost(host, port);
    if (behavior === 'deny') return reason;
    if (behavior === 'allow' || this.#allowed.has(host) || this.#inProject.has(inProject(agent, host)))
      return undefined;
    if (!agent.run.ask) return `${reason}, and there is nobody to ask`;
    if (!this.#answers.has(host)) this.#answers.set(host, this.#ask(agent, command, host));
    return this.#answers.get(host);
  }

  /** A no holds for one turn. */
  endTurn(): void {
    this.#answers.clear();
  }

  async #ask(agent: Agent, command: string, host: string): Promise<string | undefined> {
    const title = `Let commands reach ${host}?`;
    void agent.hook('Notification', { message: title, notification_type: 'permission_prompt' });
    const body = `They could send it whatever they can read. This one waits:\n\n${command.replace(/^/gm, '    ')}`;
    const [answer] = (await agent.run.ask?.({ kind: 'choice', title, body, options: OPTIONS })) ?? [];
    if (answer !== 'run' && answer !== 'project' && answer !== 'user') return 'the user did not allow it';
    if (answer === 'project') this.#inProject.add(inProject(agent, host));
    else this.#allowed.add(host);
    this.#answers.delete(host);
    if (answer !== 'run')
      await this.save(host, answer).catch((error: unknown) =>
        agent.notify('warning', `${host} was not saved. ${messageOf(error)}`),
      );
    return undefined;
  }
}
