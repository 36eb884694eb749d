import say from '../../../prompts/sandbox.md';
import { messageOf } from '../../core/errors.ts';
import type { Rules } from '../../host/sandbox/backend.ts';
import { listsAddress } from '../../permissions/hosts.ts';
import type { SandboxSettings } from '../../permissions/sandbox-settings.ts';
import type { Agent } from '../agent.ts';
import type { ConfinedCalls } from './calls.ts';

export type SaveHost = (host: string, scope: 'project' | 'user') => Promise<void>;

interface Host {
  agent(): Agent;
  settings(): SandboxSettings;
  saveHost: SaveHost;
}

const OPTIONS = [
  { value: 'run', label: 'Yes, until I quit' },
  { value: 'project', label: 'Yes, always in this project' },
  { value: 'user', label: 'Yes, always in every project' },
  { value: 'no', label: 'No' },
];

const inProject = ({ workspace }: Agent, host: string): string => `${workspace.projectRoot} ${host}`;

/** Answers for the sandbox's network. It asks about each new host once, however many connections wait for it. */
export class Hosts implements Rules {
  readonly #reached = new Set<string>();
  readonly #allowed = new Set<string>();
  /** Each as the project's root, a space and the host. The saved setting may not be among those that this run reads. */
  readonly #inProject = new Set<string>();
  readonly #answers = new Map<string, Promise<string | undefined>>();

  constructor(
    readonly run: Host,
    readonly calls: Pick<ConfinedCalls, 'agent' | 'lastCommand' | 'tell'>,
  ) {}

  get allowed(): string[] {
    return [...this.#allowed];
  }

  async refusal(host: string, port: number): Promise<string | undefined> {
    const { agent, lastCommand: command } = this.calls;
    const { behavior, reason } = agent.gate.judgeHost(host, port);
    if (behavior === 'deny') return reason;
    if (behavior === 'allow' || this.#allowed.has(host) || this.#inProject.has(inProject(agent, host)))
      return undefined;
    if (!agent.run.ask) return `${reason}, and there is nobody to ask`;
    if (!this.#answers.has(host)) this.#answers.set(host, this.#ask(agent, command, host));
    return this.#answers.get(host);
  }

  lists(address: string, port: number): boolean {
    return listsAddress(this.run.settings(), address, port);
  }

  onRefused(host: string, why: string): void {
    this.calls.tell(say('host', { host, why }));
  }

  onReached(host: string): void {
    this.#reached.add(host);
  }

  onPortTaken(port: number): void {
    this.calls.tell(say('port-taken', { port }));
  }

  hasBackgroundCommand(): boolean {
    const { background } = this.run.agent();
    return background.running().some(({ kind }) => kind === 'command');
  }

  env(): Record<string, string> {
    const { httpProxyPort, socksProxyPort } = this.run.settings().network ?? {};
    const port = httpProxyPort ?? socksProxyPort;
    const own = `${httpProxyPort ? 'http' : 'socks5'}://127.0.0.1:${port}`;
    return { ...this.run.agent().workspace.env, ...(port && { http_proxy: own, https_proxy: own }) };
  }

  /** Returns the hosts that the turn has reached. A no holds for one turn. */
  endTurn(): string[] {
    const reached = [...this.#reached];
    this.#reached.clear();
    this.#answers.clear();
    return reached;
  }

  async #ask(agent: Agent, command: string, host: string): Promise<string | undefined> {
    const title = `Let commands reach ${host}?`;
    agent.announceQuestion(title);
    const body = `They could send it whatever they can read. This one waits:\n\n${command.replace(/^/gm, '    ')}`;
    const [answer] = (await agent.run.ask?.({ kind: 'choice', title, body, options: OPTIONS })) ?? [];
    if (answer !== 'run' && answer !== 'project' && answer !== 'user') return 'the user did not allow it';
    if (answer === 'project') this.#inProject.add(inProject(agent, host));
    else this.#allowed.add(host);
    this.#answers.delete(host);
    if (answer !== 'run')
      await this.run
        .saveHost(host, answer)
        .catch((error: unknown) => agent.notify('warning', `${host} was not saved. ${messageOf(error)}`));
    return undefined;
  }
}
