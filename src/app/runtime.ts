import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import type { Agent } from '../agent/agent.ts';
import { Inbox } from '../agent/inbox.ts';
import { Meter } from '../agent/meter.ts';
import { BUILT_IN_AGENTS, findAgentType, type Nursery } from '../agent/subagent.ts';
import { type AgentType, type Catalog, createCatalog } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { findMcpServers } from '../config/mcp-servers.ts';
import { Background } from '../core/background.ts';
import type { Log } from '../core/entry.ts';
import { UsageError } from '../core/errors.ts';
import type { Workspace } from '../core/tool.ts';
import { createHooks } from '../hooks/hooks.ts';
import type { McpHub } from '../mcp/hub.ts';
import type { ModelClient } from '../model/client.ts';
import { createGate } from '../permissions/gate.ts';
import { createPipeline } from '../prompt/pipeline.ts';
import { createCheckpoints } from '../session/checkpoints.ts';
import { openConversation } from '../session/open.ts';
import { outputFolder } from '../session/stored.ts';
import type { Bus } from './bus.ts';
import { createToolbox } from './toolbox.ts';
import { chooseLimits, chooseTuning, modelNamed, resumeTuning } from './tuning.ts';

/** The parts of a running conversation, wired together. */
export interface Runtime {
  config: Config;
  catalog: Catalog;
  nursery: Nursery;
  mcp: McpHub | undefined;
  agent: Agent;
  /** The SessionStart hooks, which the next turn waits for. */
  starting: Promise<void>;
}

export async function createRuntime(config: Config, bus: Bus): Promise<Runtime> {
  const { options, cwd, projectRoot } = config;
  const { emit } = bus;
  const warn = (text: string): void => emit({ type: 'notice', level: 'warning', text });
  const runId = randomUUID();
  const workspace: Workspace = {
    cwd,
    projectRoot,
    shellCwd: cwd,
    env: { ...config.childEnv },
    // A conversation that is only read has the id of a stored one, whose output it must leave alone.
    get outputDir() {
      return outputFolder(config, agent.log.path ? agent.log.id : runId);
    },
  };
  const catalog = createCatalog(config, BUILT_IN_AGENTS);
  const personaName = options.agent ?? config.settings.agent;
  const persona = personaName ? findAgentType({ catalog }, personaName) : undefined;
  const sources = { config, catalog, mcpInstructions: () => mcp?.instructions() ?? [] };
  const nursery: Nursery = {
    catalog,
    pipelineFor: (persona, omit) => createPipeline({ ...sources, persona, omit }),
    modelNamed: (name) => modelNamed(config, name),
  };
  // What can refuse the options comes first, so that a refusal leaves no lock or server behind.
  const checked = {
    gate: createGate(persona ? limitedBy(persona, config) : config, workspace, warn),
    hooks: createHooks(config, warn),
    tuning: chooseTuning(config, persona),
    pipeline: createPipeline({
      ...sources,
      warn,
      persona: persona && { id: persona.name, origin: persona.origin, text: persona.prompt },
    }),
  };
  const servers = findMcpServers(config);
  const { log, source, notices } = await openConversation(config);
  for (const notice of [...config.notices, ...notices]) warn(notice);
  const mcp: McpHub | undefined =
    servers.length > 0 || options.inProcessServers?.length
      ? (await import('../mcp/hub.ts')).startMcp(config, servers, emit)
      : undefined;

  let client: Promise<ModelClient> | undefined;
  const agent: Agent = {
    ...checked,
    log,
    workspace,
    emit,
    ask: options.audience === 'none' ? undefined : bus.ask,
    limits: chooseLimits(config),
    client: () => (client ??= connect(config)),
    skillAt: (origin) => catalog.skills().find((skill) => skill.origin === origin)?.body,
    toolsFor: createToolbox(config, nursery, mcp, persona),
    checkpoints: createCheckpoints(
      config,
      () => agent.log,
      emit,
      () => agent.gate.directories,
    ),
    background: new Background(),
    inbox: new Inbox(),
    meter: new Meter(options.maxBudgetUsd),
  };
  resumeTuning(config, agent);
  return { config, catalog, nursery, mcp, agent, starting: runSessionStart(agent, source) };
}

/** Goes on in another conversation, as `/clear` and `/resume` do. */
export async function switchConversation(runtime: Runtime, log: Log, cause: 'clear' | 'resume'): Promise<void> {
  const { agent } = runtime;
  await runtime.starting;
  await endConversation(agent, cause);
  agent.log = log;
  resumeTuning(runtime.config, agent);
  agent.inbox.reminders = [];
  agent.inbox.urgent = false;
  agent.emit({ type: 'conversation', cause });
  runtime.starting = runSessionStart(agent, cause);
}

export async function endConversation(agent: Agent, reason: string): Promise<void> {
  await agent.background.stopAll();
  // A background subagent may have left a checkpoint open.
  await agent.checkpoints.endTurn();
  await agent.hooks.run('SessionEnd', { reason }, agent);
  agent.meter.store(agent.log);
  agent.log.close();
  if (!agent.log.path) rmSync(agent.workspace.outputDir, { recursive: true, force: true });
}

async function runSessionStart(agent: Agent, source: string): Promise<void> {
  const { context } = await agent.hooks.run('SessionStart', { source, model: agent.tuning.model.id }, agent);
  agent.inbox.remind(...context);
}

export const NO_KEY_ADVICE = `No API key is set. Export ANTHROPIC_API_KEY (make one at https://platform.claude.com),
or use a local model, which needs none: mini-agent --base-url http://localhost:11434 --model <name>`;

export function lacksKey({ connection }: Config): boolean {
  return connection.firstParty && !connection.credential;
}

export function requireKey(config: Config): void {
  if (lacksKey(config)) throw new UsageError(NO_KEY_ADVICE);
}

async function connect(config: Config): Promise<ModelClient> {
  const { createModelClient } = await import('../model/client.ts');
  return createModelClient(config.connection, config.env);
}

/** An agent type's restrictions hold for `--agent` too. It can never widen anything. */
function limitedBy({ disallowedTools: deny, permissionMode, origin }: AgentType, config: Config): Config {
  const { options, layers } = config;
  const mode = permissionMode === 'plan' || permissionMode === 'dontAsk' ? permissionMode : undefined;
  return {
    ...config,
    options: { ...options, permissionMode: options.permissionMode ?? mode },
    layers: [...layers, { scope: 'flag', origin, root: config.projectRoot, settings: { permissions: { deny } } }],
  };
}
