import type { Agent } from '../agent/agent.ts';
import { contextTokensOf } from '../agent/context-size.ts';
import type { Config } from '../config/config.ts';
import type { Connection } from '../config/connection.ts';
import { watchKeybindings } from '../config/keybindings.ts';
import { maskInText } from '../config/secrets.ts';
import { infoOf } from '../core/background.ts';
import { tasksOf } from '../core/chain.ts';
import type { Emit } from '../core/event.ts';
import { oncePer } from '../core/once-per.ts';
import { transcriptPath } from '../hooks/transcript.ts';
import { Bus } from './bus.ts';
import { allCommands } from './commands/index.ts';
import { type App, commandNamed, type Facts, type Loaded, type Status } from './handle.ts';
import { createPathCompleter } from './input/complete-path.ts';
import { promptToInspect } from './input/read-input.ts';
import { inspect, loadedSources } from './inspect.ts';
import { EFFORT_CHOICES, effortNamed, modelOptions, switchModel } from './model-choice.ts';
import { Runtime } from './runtime.ts';
import { settle } from './settle.ts';
import { Turns } from './turns.ts';

export async function openApp(config: Config): Promise<App> {
  const bus = new Bus();
  const emit: Emit = (event) => {
    bus.emit(event);
    if (event.type === 'job-end' || event.type === 'hook-wake') turns.wake();
  };
  const runtime = new Runtime(config, emit, bus.ask);
  const turns = new Turns(runtime);
  await runtime.start();
  const completerFor = oncePer(createPathCompleter);
  let closing: Promise<void> | undefined;

  async function close(reason: string): Promise<void> {
    const stopping = turns.close();
    bus.dismissAll();
    await stopping;
    await Promise.all([runtime.end(reason).finally(() => runtime.mcp.close()), runtime.languageServers.stop()]);
  }

  return {
    send: (content) => turns.send(content),
    interrupt: (queuedToo) => turns.interrupt(queuedToo),
    takeBack: () => turns.takeBack(),
    sendQueuedNow: () => turns.sendQueuedNow(),
    answer: (id, answer) => bus.answer(id, answer),
    subscribe: (listener) => bus.subscribe(listener),
    status: () => statusOf(runtime.agent, turns.busy),
    facts: () => ({ ...factsOf(runtime.config, runtime.agent.connection), statusLineCwd: statusLineCwd(runtime) }),
    keybindings: config.sources.has('user')
      ? watchKeybindings(config, (text) => emit({ type: 'notice', level: 'warning', text }))
      : () => [],
    loaded: () => loadedIn(runtime),
    sources: () => loadedSources(runtime.agent),
    spending: () =>
      [...runtime.meter.byModel].map(([id, spend]) => ({
        model: { ...runtime.setup.models.describe(runtime.meter.askedFor.get(id) ?? { model: id }), id },
        spend,
      })),
    history: () => runtime.agent.log.chain,
    transcriptPath: () => transcriptPath(runtime.agent),
    commands: () =>
      allCommands(runtime).map(({ name, builtIn, aliases, description, argumentHint }) => ({
        name,
        builtIn,
        aliases,
        description,
        argumentHint,
      })),
    inspect: async (content) => inspect(runtime, await promptToInspect(runtime, content)),
    completePath: (typed, limit) => completerFor(runtime.agent.workspace)(typed, limit),
    async completeArgument(wanted, typed) {
      return (await commandNamed(allCommands(runtime), wanted)?.complete?.(typed, runtime)) ?? [];
    },
    stopJob: (id) => runtime.agent.background.stop(id).then(() => {}),
    jobOutput: (id) => runtime.agent.background.find(id)?.tail?.() ?? '',
    jobLog: (id) => runtime.agent.background.find(id)?.outputIn?.(runtime.agent.workspace.outputDir),
    // The request itself reports a failure.
    warmUp: () => void runtime.setup.client(runtime.agent.tuning.model.profile).catch(() => {}),
    sendToBackground: () => runtime.agent.background.takeOver(),
    reportIdle: () =>
      void runtime.agent.hook('Notification', {
        message: 'mini-agent is waiting for your input',
        notification_type: 'idle_prompt',
      }),
    setMode: (mode) => runtime.setMode(mode),
    setModel: async (name) => switchModel(runtime.agent, runtime.setup.models.named(name, runtime.agent.choice)),
    setEffort: (level) => runtime.agent.choose({ effort: effortNamed(level) }),
    choices: () => ({
      models: modelOptions(runtime.agent).map(({ value }) => value),
      efforts: runtime.agent.tuning.model.takesEffort ? EFFORT_CHOICES : [],
    }),
    settled: () => settle(runtime, turns),
    close: (reason = 'other') => (closing ??= close(reason)),
  };
}

function statusOf(
  { log, gate, run, background, inbox, workspace, tuning: { model, effort } }: Agent,
  busy: boolean,
): Status {
  return {
    sessionId: log.id,
    logPath: log.path,
    busy,
    model: model.id,
    effort,
    mode: gate.mode,
    modes: gate.cycle,
    shellCwd: workspace.shellCwd,
    contextTokens: contextTokensOf(log.chain),
    contextWindow: model.contextWindow,
    spend: run.meter.total,
    tasks: tasksOf(log.chain),
    queued: inbox.inputs.map(({ text }) => text),
    jobs: background.running().map(infoOf),
  };
}

function factsOf(
  { cwd, projectRoot, home, stateDir, options, childEnv, settings }: Config,
  connection: Connection,
): Omit<Facts, 'statusLineCwd'> {
  const { statusLine, preferredNotifChannel, editorMode, prefersReducedMotion } = settings;
  return {
    cwd,
    projectRoot,
    home,
    stateDir,
    stores: options.sessionPersistence !== false,
    endpointHost: connection.firstParty ? undefined : connection.baseUrl.host,
    resumeFlags: [
      ...(typeof options.worktree === 'string' ? ['--worktree', options.worktree] : []),
      ...(options.provider ? ['--provider', options.provider] : []),
      ...(options.baseUrl ? ['--base-url', maskInText(options.baseUrl)] : []),
    ],
    credentialSource: connection.credential?.source,
    keyAdvice: connection.keyAdvice,
    env: childEnv,
    display: { statusLine, preferredNotifChannel, editorMode, prefersReducedMotion },
  };
}

/** The user's `npx some-status` would prefer a copy in the project, which a confined command can put there. */
function statusLineCwd({ config: { layers, cwd, home }, sandbox }: Runtime): string {
  const { scope, settings } = layers.findLast((layer) => layer.settings.statusLine) ?? {};
  const startsPackage = /^\s*(npx|bunx|pnpx|(pnpm|yarn) dlx) /.test(settings?.statusLine?.command ?? '');
  return scope === 'user' && startsPackage && sandbox.holdsServers ? home : cwd;
}

function loadedIn({ agent, mcp, config: { catalog, plugins, layers, outputStyle } }: Runtime): Loaded {
  return {
    tools: agent.tools().map(({ name }) => name),
    skills: catalog.skills().map(({ name }) => name),
    agentTypes: catalog.agentTypes().map(({ name, description }) => ({ name, description })),
    outputStyle: outputStyle.name,
    outputStyles: catalog.outputStyles().map(({ name }) => name),
    plugins: plugins.map(({ name, root }) => ({ name, path: root })),
    mcpServers: mcp.status(),
    settingsFiles: layers.map(({ origin, settings }) => ({
      origin,
      hasHooks: Object.keys(settings.hooks ?? {}).length > 0,
    })),
  };
}
